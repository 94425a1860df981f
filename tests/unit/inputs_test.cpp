#include "worker/measure/inputs.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "worker/device/parallel.h"

namespace ksweep {
namespace {

using testing::AllOf;
using testing::Each;
using testing::ElementsAre;

class Inputs : public testing::Test {
 protected:
  Digest hash(const std::string& name, std::uint64_t seed, Draw draw) const {
    const Tensor tensor{.name = name, .dtype = DType::fp64, .shape = {1000}, .init = {InitKind::randn}};
    return sha256(generate(tensor, seed, draw, blobs_).bytes());
  }

  std::vector<double> values(DType dtype, std::int64_t count, const Init& init) const {
    std::vector<double> loaded(count);
    const Tensor tensor{.name = "x", .dtype = dtype, .shape = {count}, .init = init};
    load_doubles(dtype, generate(tensor, 0, Draw::first, blobs_).data(), loaded);
    return loaded;
  }

 private:
  TempDir folder_{fs::temp_directory_path()};
  BlobStore blobs_{folder_.path(), /*durable=*/false};
};

TEST_F(Inputs, AreTheSameBytesOnEveryHost) {
  EXPECT_EQ(hash("x", 0, Draw::first).hex(), "d1bee79a11d3bb4681acfbeb9f65af852101cfbace6f7bca5f5e06e9767b30f9");
}

TEST_F(Inputs, DifferByNameSeedAndDraw) {
  const std::set distinct{hash("x", 0, Draw::first), hash("u", 0, Draw::first), hash("x", 1, Draw::first),
                          hash("x", 0, Draw::fresh)};
  EXPECT_EQ(distinct.size(), 4);
}

TEST_F(Inputs, RandnIsNormal) {
  auto drawn = values(DType::fp32, 100000, {InitKind::randn});
  std::ranges::sort(drawn);
  double distance = 0;
  for (std::size_t i = 0; i < drawn.size(); ++i) {
    distance = std::max(distance, std::fabs(std::erfc(-drawn[i] / std::sqrt(2)) / 2 - static_cast<double>(i) / 1e5));
  }
  EXPECT_LT(distance, 1.63 / std::sqrt(1e5));  // Kolmogorov and Smirnov's bound at 1%
}

TEST_F(Inputs, RangesLeaveOutTheirEnd) {
  EXPECT_THAT(values(DType::fp8e5m2, 1000, {InitKind::rand}), Each(AllOf(testing::Ge(0), testing::Lt(1))));
  const auto drawn = values(DType::i8, 1000, {InitKind::randint, -2, 2});
  EXPECT_THAT(std::set(drawn.begin(), drawn.end()), ElementsAre(-2, -1, 0, 1));
}

TEST_F(Inputs, ExpressionsSeeTheIndexAndTheirNames) {
  EXPECT_THAT(values(DType::i32, 4, {.kind = InitKind::expr, .expr = "i * n % 4", .names = {{"n", std::int64_t{3}}}}),
              ElementsAre(0, 3, 2, 1));
}

TEST_F(Inputs, OfSeveralCoresFailuresTheFirstIsNamed) {
  set_parallel_cores({0, 1});
  const Init init{.kind = InitKind::expr, .expr = fmt::format("1 // ((i + 1) % {})", kPieceElements + 1)};
  EXPECT_THAT([&] { values(DType::i32, 3 * kPieceElements, init); },
              testing::ThrowsMessage<InitError>(testing::HasSubstr(fmt::format("at i = {}:", kPieceElements))));
  set_parallel_cores({});
}

TEST_F(Inputs, AValueThatDoesNotFitIsRefused) {
  EXPECT_THAT([&] { values(DType::u8, 300, {InitKind::arange}); },
              testing::ThrowsMessage<InitError>(testing::HasSubstr("at i = 256: 256 overflows u8")));
}

}  // namespace
}  // namespace ksweep
