#include "common/model/step.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>
#include <utility>

#include "common/base/error.h"
#include "worker/measure/layout.h"

namespace ksweep {
namespace {

// A view of up to three axes in any order, with gaps, whose elements do not overlap.
View any_view(const std::vector<std::int64_t>& shape, std::mt19937_64& random) {
  View view{static_cast<std::int64_t>(random() % 5), shape, shape};
  std::vector<std::size_t> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, random);
  for (std::int64_t stride = 1; const std::size_t axis : order) {
    stride += random() % 3 == 0 ? 1 : 0;
    view.strides[axis] = std::exchange(stride, stride * shape[axis]);
  }
  return view;
}

RC_GTEST_PROP(Transfer, CopiesEachElementOfAViewAndNothingElse, (std::uint64_t seed)) {
  std::mt19937_64 random(seed);
  std::vector<std::int64_t> shape(1 + random() % 3);
  for (std::int64_t& length : shape) length = static_cast<std::int64_t>(1 + random() % 4);
  const std::vector<Tensor> tensors = {{"a", DType::i16, {400}}, {"b", DType::i16, {400}}};
  const Launch copy{{{.kind = ArgKind::tensor, .tensor = "a", .view = any_view(shape, random)},
                     {.kind = ArgKind::tensor, .tensor = "b", .view = any_view(shape, random)}}};
  std::vector<std::int16_t> source(400);
  std::iota(source.begin(), source.end(), 1);
  std::vector<std::int16_t> got(400);
  std::vector<std::int16_t> expected(400);
  const Tensor from = as_passed(tensors, copy.args[0]);
  const Tensor to = as_passed(tensors, copy.args[1]);
  for (std::size_t i = 0; i < to.elements(); ++i)
    expected[to.offset + offset_of(to, i)] = source[from.offset + offset_of(from, i)];

  run_transfer(transfer_of(StepKind::copy, copy, tensors), reinterpret_cast<const std::byte*>(source.data()),
               reinterpret_cast<std::byte*>(got.data()));
  RC_ASSERT(got == expected);
}

TEST(Transfer, TakesOneRunForAdjacentElementsAndRefusesTooManyRuns) {
  const auto fill = [](std::vector<std::int64_t> strides) {
    const std::vector<Tensor> tensors = {{"t", DType::fp32, {1000, 1000}, std::move(strides)}};
    return transfer_of(StepKind::fill, {{{.kind = ArgKind::tensor, .tensor = "t"}, {.value = 1.0}}}, tensors);
  };
  EXPECT_EQ(fill({1, 1000}).runs.size(), 1);
  EXPECT_EQ(fill({1024, 1}).runs.size(), 1000);
  EXPECT_THROW(fill({2000, 2}), Error);
}

TEST(Target, KnowsItsKindAndItsModel) {
  const Target target("sm_90a:H100");
  EXPECT_EQ(target.kind(), TargetKind::nvidia);
  EXPECT_EQ(target.architecture(), "sm_90a");
  EXPECT_TRUE(target.accepts_model("NVIDIA H100 PCIe"));
  EXPECT_FALSE(target.accepts_model("NVIDIA H200"));
  EXPECT_EQ(Target("gfx90a").kind(), TargetKind::amd);
  EXPECT_EQ(Target("sm90").kind(), TargetKind::unknown);
}

TEST(Language, HasANumberOfItsOwn) {
  std::set<int> numbers;
  for (const Language language : all_languages()) EXPECT_TRUE(numbers.insert(traits_of(language).number).second);
  EXPECT_LT(*numbers.rbegin(), 32);
}

}  // namespace
}  // namespace ksweep
