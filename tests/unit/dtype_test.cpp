#include "common/model/dtype.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <bit>
#include <cmath>
#include <string>

namespace ksweep {
namespace {

std::uint32_t bits_of(DType dtype, double value) {
  std::uint32_t bits = 0;
  store_doubles(dtype, {&value, 1}, reinterpret_cast<std::byte*>(&bits));
  return bits;
}

double value_of(DType dtype, std::uint32_t bits) { return load_double(dtype, reinterpret_cast<std::byte*>(&bits)); }

// From the formats' definitions.
struct Format {
  DType dtype;
  std::uint32_t one;
  std::uint32_t largest_bits;
  double largest;
  double smallest;
  bool has_infinity;
};

class NarrowFloat : public testing::TestWithParam<Format> {};

INSTANTIATE_TEST_SUITE_P(All, NarrowFloat,
                         testing::Values(Format{DType::fp16, 0x3c00, 0x7bff, 65504, 0x1p-24, true},
                                         Format{DType::bf16, 0x3f80, 0x7f7f, 0x1.fep127, 0x1p-133, true},
                                         Format{DType::fp8e4m3, 0x38, 0x7e, 448, 0x1p-9, false},
                                         Format{DType::fp8e5m2, 0x3c, 0x7b, 57344, 0x1p-16, true},
                                         Format{DType::fp8e4m3fnuz, 0x40, 0x7f, 240, 0x1p-10, false},
                                         Format{DType::fp8e5m2fnuz, 0x40, 0x7f, 57344, 0x1p-17, false}),
                         [](const auto& row) { return std::string(name_of(row.param.dtype)); });

TEST_P(NarrowFloat, HasItsLandmarks) {
  const Format& format = GetParam();
  EXPECT_EQ(value_of(format.dtype, format.one), 1);
  EXPECT_EQ(value_of(format.dtype, format.largest_bits), format.largest);
  EXPECT_EQ(value_of(format.dtype, 1), format.smallest);
}

// A value one double away from a tie is where rounding by way of fp32 goes wrong.
TEST_P(NarrowFloat, RoundsEveryTieToEvenAndItsNeighboursToNearest) {
  const DType dtype = GetParam().dtype;
  for (std::uint32_t bits = 0; bits < GetParam().largest_bits; ++bits) {
    const double low = value_of(dtype, bits);
    const double high = value_of(dtype, bits + 1);
    const double tie = (low + high) / 2;
    ASSERT_LT(low, high);
    ASSERT_EQ(bits_of(dtype, low), bits);
    ASSERT_EQ(bits_of(dtype, std::nextafter(tie, low)), bits);
    ASSERT_EQ(bits_of(dtype, tie), bits + bits % 2);
    ASSERT_EQ(bits_of(dtype, std::nextafter(tie, high)), bits + 1);
    ASSERT_EQ(value_of(dtype, bits_of(dtype, -tie)), bits % 2 == 0 ? -low : -high);
  }
}

TEST_P(NarrowFloat, NeverSaturates) {
  const Format& format = GetParam();
  const auto rounded = [&](double value) { return value_of(format.dtype, bits_of(format.dtype, value)); };
  EXPECT_EQ(rounded(format.largest * 1.0001), format.largest);
  EXPECT_TRUE(std::isnan(rounded(NAN)));
  for (const double beyond : {format.largest * 2, 1e300, double{INFINITY}}) {
    EXPECT_TRUE(format.has_infinity ? rounded(-beyond) == -INFINITY : std::isnan(rounded(-beyond))) << beyond;
  }
}

TEST(DType, NegativeZeroIsKeptWhereTheFormatHasOne) {
  EXPECT_EQ(bits_of(DType::fp8e4m3, -1e-30), 0x80);
  EXPECT_EQ(bits_of(DType::fp8e4m3fnuz, -1e-30), 0);
  EXPECT_TRUE(std::isnan(value_of(DType::fp8e5m2fnuz, 0x80)));
}

RC_GTEST_PROP(DType, Fp32RoundsAsTheHardwareDoes, (double value)) {
  RC_ASSERT(bits_of(DType::fp32, value) == std::bit_cast<std::uint32_t>(static_cast<float>(value)));
}

TEST(DType, IntegersHoldTheirRangeOnly) {
  EXPECT_TRUE(fits(DType::i8, -128));
  EXPECT_FALSE(fits(DType::i8, 128));
  EXPECT_TRUE(fits(DType::u32, 4294967295));
  EXPECT_FALSE(fits(DType::u64, -1));
  EXPECT_FALSE(fits(DType::bool_, 2));
}

TEST(DType, TakesTorchsSpellings) {
  EXPECT_EQ(parse_dtype("torch.bfloat16"), DType::bf16);
  EXPECT_EQ(parse_dtype("float8_e4m3fn"), DType::fp8e4m3);
  EXPECT_EQ(parse_dtype("int64"), DType::i64);
  EXPECT_EQ(parse_dtype("fp24"), std::nullopt);
}

}  // namespace
}  // namespace ksweep
