#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "worker/device/parallel.h"
#include "worker/measure/weak_reference.h"

namespace ksweep {
namespace {

using testing::HasSubstr;
using Values = std::vector<double>;

Tensor output(std::vector<std::int64_t> shape, std::optional<double> atol = {}) {
  return {.name = "y", .dtype = DType::fp64, .shape = std::move(shape), .rtol = 0.01, .atol = atol};
}

template <class T>
Expected expecting(const Tensor& tensor, const std::vector<T>& values) {
  Pages pages(values.size() * sizeof(T));
  std::memcpy(pages.data(), values.data(), pages.bytes().size());
  return {tensor, std::move(pages)};
}

std::size_t wrong(const Tensor& tensor, const Values& expected, const Values& got) {
  return expecting(tensor, expected).compare(std::as_bytes(std::span(got))).count;
}

TEST(Compare, AllowsAtolPlusRtolOfTheReference) {
  EXPECT_EQ(wrong(output({2}, 0.5), {100, -100}, {101.5, -98.5}), 0);
  EXPECT_EQ(wrong(output({2}, 0.5), {100, -100}, {101.51, -98.49}), 2);
}

TEST(Compare, JoinsWhatEachCoreFinds) {
  set_parallel_cores({0, 1});
  constexpr std::size_t kCount = 3 * kPieceElements + 6;
  const Values expected(kCount, 1);
  Values got = expected;
  got[kPieceElements] = 3;
  got[2 * kPieceElements + 1] = 5;
  got.back() = 5;
  const Difference found = expecting(output({3, kCount / 3}), expected).compare(std::as_bytes(std::span(got)));
  EXPECT_THAT(found, testing::FieldsAre(3, kPieceElements, 2 * kPieceElements + 1, 4, 36));
  set_parallel_cores({});
}

TEST(Compare, PassesANanOrInfinityOnlyAgainstTheSame) {
  const Values special = {NAN, INFINITY, -INFINITY, 1};
  for (std::size_t i = 0; i < special.size(); ++i) {
    for (std::size_t j = 0; j < special.size(); ++j) {
      EXPECT_EQ(wrong(output({1}, 1e300), {special[i]}, {special[j]}), i == j ? 0 : 1) << i << " " << j;
    }
  }
}

TEST(Compare, ScalesTheDefaultAtolByRow) {
  const Values expected = {1000, 0, 1e-6, 2e-6};
  EXPECT_EQ(wrong(output({2, 2}), expected, {1000, 9, 1e-6, 2e-6}), 0);
  EXPECT_EQ(wrong(output({2, 2}), expected, {1000, 0, 0, 0}), 2);
  EXPECT_EQ(wrong(output({2, 2, 1}), expected, {1000, 9, 0, 0}), 2);
  EXPECT_EQ(wrong(output({2}), {INFINITY, 1}, {INFINITY, 2}), 1);
}

TEST(Compare, HoldsIntegersExactlyBeyondADoublesPrecision) {
  const std::vector<std::int64_t> got = {(std::int64_t{1} << 60) + 1};
  const Tensor tensor{.name = "n", .dtype = DType::i64, .shape = {1}, .rtol = 1, .atol = 10};
  const Expected expected = expecting(tensor, std::vector{got[0] - 1});
  const auto bytes = std::as_bytes(std::span(got));
  EXPECT_THAT(expected.describe(expected.compare(bytes), bytes, FillPattern::nan),
              HasSubstr("got 1152921504606846977, expected 1152921504606846976"));
}

TEST(Compare, NamesTheFirstAndTheWorst) {
  const Values got = {1, 2.5, 3, 4, 5, 60};
  const Expected expected = expecting(output({2, 3}, 0), Values{1, 2, 3, 4, 5, 6});
  const auto bytes = std::as_bytes(std::span(got));
  EXPECT_EQ(expected.describe(expected.compare(bytes), bytes, FillPattern::nan),
            "`y` has 2 of 6 elements wrong; first at [0, 1]: got 2.5, expected 2; worst at [1, 2]: got 60, expected 6 "
            "(atol 0, rtol 0.01)");
}

std::vector<WarningKind> weaknesses(const Tensor& tensor, const std::vector<Values>& draws) {
  WeakReferences references(/*coarsest_rtol=*/0.01);
  for (const Values& draw : draws) references.add(expecting(tensor, draw));
  std::vector<WarningKind> kinds;
  for (const Warning& warning : references.warnings()) kinds.push_back(warning.kind);
  return kinds;
}

TEST(Compare, WarnsWhereZerosOrAConstantWouldPass) {
  using testing::ElementsAre;
  EXPECT_THAT(weaknesses(output({2}, 0.01), {{1e-3, 0}}), ElementsAre(WarningKind::zeros_pass));
  EXPECT_THAT(weaknesses(output({2}, 0.01), {{1e-3, 1}}), ElementsAre());
  EXPECT_THAT(weaknesses(output({2}), {{1e-30, 0}}), ElementsAre());
  EXPECT_THAT(weaknesses(output({2}, 1), {{5, 6}}), ElementsAre(WarningKind::constant_passes));
  EXPECT_THAT(weaknesses(output({2}, 1), {{5, 5}}), ElementsAre());
  EXPECT_THAT(weaknesses(output({1}, 1), {{5}, {6}}), ElementsAre(WarningKind::constant_passes));
  EXPECT_THAT(weaknesses(output({1}, 1), {{5}, {9}}), ElementsAre());
  EXPECT_THAT(weaknesses(output({1}), {{NAN}}), ElementsAre(WarningKind::no_finite_reference));
}

RC_GTEST_PROP(Compare, FindsOneWrongElementAnywhere, ()) {
  const auto pick = [](std::int64_t end) { return *rc::gen::resize(100, rc::gen::inRange<std::int64_t>(0, end)); };
  const Tensor tensor = output({1 + pick(5), 1 + pick(2500)});
  const Values expected(tensor.elements(), 1);
  Values got = expected;
  const std::size_t at = pick(std::ssize(got));
  got[at] = *rc::gen::element<double>(NAN, INFINITY, 0, 1.03);
  const Difference difference = expecting(tensor, expected).compare(std::as_bytes(std::span(got)));
  RC_ASSERT(difference.count == 1U);
  RC_ASSERT(difference.first == at);
}

}  // namespace
}  // namespace ksweep
