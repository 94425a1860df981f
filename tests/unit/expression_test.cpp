#include "common/model/expression.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <utility>

#include "common/base/error.h"

namespace ksweep {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

std::string printed(const std::string& text) {
  return to_text(Expression(text).evaluate([](const std::string& name) -> Value {
    if (name == "cols") return std::int64_t{769};
    if (name == "target") return std::string("sm_90");
    if (const auto dtype = parse_dtype(name)) return *dtype;
    throw Error("unknown name `{}`", name);
  }));
}

TEST(Expression, MeansWhatPythonMeans) {
  const std::vector<std::pair<std::string, std::string>> expected = {
      {"1 + 2 * 3", "7"},
      {"7 / 2", "3.5"},
      {"4 / 2", "2.0"},
      {"-7 // 2", "-4"},
      {"-7 % 3", "2"},
      {"7 % -3", "-2"},
      {"-7.5 // 2", "-4.0"},
      {"-2 ** 2", "-4"},
      {"2 ** 3 ** 2", "512"},
      {"2 ** -1", "0.5"},
      {"1 < 2 < 2", "False"},
      {"1 == 1.0", "True"},
      {"not 1 == 2", "True"},
      {"0 or 5", "5"},
      {"2 and 0", "0"},
      {"True + True", "2"},
      {"1 if 0 else 2 if 1 else 3", "2"},
      {"min(3, 1, 2) + max(1, 2.5)", "3.5"},
      {"abs(-3)", "3"},
      {"sqrt(16)", "4.0"},
      {"sin(0) + cos(0)", "1.0"},
      {"1_000 + 0x10", "1016"},
      {"1e-5", "1e-05"},
      {"9007199254740993 > 9007199254740992", "True"},
  };
  for (const auto& [text, value] : expected) EXPECT_EQ(printed(text), value) << text;
}

TEST(Expression, KnowsLaunchHelpersDtypesAndNames) {
  EXPECT_EQ(printed("cdiv(cols, 128)"), "7");
  EXPECT_EQ(printed("next_pow2(cols)"), "1024");
  EXPECT_EQ(printed("next_pow2(1024)"), "1024");
  EXPECT_EQ(printed("bf16 if target == 'sm_90' else fp32"), "bf16");
  EXPECT_EQ(printed("fp16 == \"float16\""), "True");
  EXPECT_THAT(Expression("a + min(b, a) if b else c").names(), testing::UnorderedElementsAre("a", "b", "c"));
}

TEST(Expression, LeavesTheOtherBranchUnevaluated) {
  EXPECT_EQ(printed("1 if True else 1 // 0"), "1");
  EXPECT_EQ(printed("0 and missing"), "0");
  EXPECT_EQ(printed("2 < 1 < missing"), "False");
}

TEST(Expression, NamesWhatItCannotCompute) {
  const std::vector<std::pair<std::string, std::string>> causes = {
      {"1 // 0", "division by zero"},
      {"0 ** -1", "division by zero"},
      {"2 ** 63", "overflows"},
      {"9223372036854775807 + 1", "overflows"},
      {"(-9223372036854775807 - 1) // -1", "overflows"},
      {"next_pow2(2 ** 62 + 1)", "overflows"},
      {"1e308 * 10", "overflows"},
      {"sqrt(-1)", "negative"},
      {"cdiv(1.5, 2)", "whole number"},
      {"target + 1", "not a number"},
      {"010", "octal"},
  };
  for (const auto& row : causes) {
    EXPECT_THAT([&] { printed(row.first); }, ThrowsMessage<Error>(HasSubstr(row.second))) << row.first;
  }
}

TEST(Expression, RefusesWhatIsNoExpression) {
  for (const char* text : {"", "1 +", "(1", "1 2", "a.b", "a[0]", "open('x')", "1 if 2", "'open", "cdiv(1)", "a = 1"}) {
    EXPECT_THROW(Expression{text}, Error) << text;
  }
}

TEST(Expression, RefusesPastItsLimits) {
  EXPECT_THROW(Expression(std::string(1000, '(') + "1" + std::string(1000, ')')), Error);
  EXPECT_THROW(Expression(std::string(4000, '-') + "1"), Error);
  EXPECT_THROW(Expression("1" + std::string(Expression::kMaxLength, ' ') + "+ 1"), Error);
}

RC_GTEST_PROP(Expression, QuotientAndRemainderMakeUpTheDividend, (std::int32_t a, std::int32_t b)) {
  RC_PRE(b != 0);
  RC_ASSERT(printed(fmt::format("({0}) // ({1}) * ({1}) + ({0}) % ({1})", a, b)) == std::to_string(a));
  RC_ASSERT(printed(fmt::format("0 <= ({0}) % ({1}) / ({1}) < 1", a, b)) == "True");
  RC_ASSERT(printed(fmt::format("cdiv({0}, {1}) == -(-({0}) // ({1}))", a, b)) == "True");
}

RC_GTEST_PROP(Expression, PrintedFloatsReadBackExactly, (double real)) {
  RC_ASSERT(parse_number(to_text(real)) == std::optional<Value>(real));
}

TEST(Value, IsEqualWhereAKernelWouldGetTheSameBits) {
  EXPECT_TRUE(Value(std::nan("")) == Value(std::nan("")));
  EXPECT_FALSE(Value(0.0) == Value(-0.0));
  EXPECT_FALSE(Value(1.0) == Value(std::int64_t{1}));
}

}  // namespace
}  // namespace ksweep
