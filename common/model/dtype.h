// Element types, and exact conversions between them and double.
#pragma once

#include <cstddef>
#include <span>

#include "common/base/enum_names.h"

namespace ksweep {

KSWEEP_ENUM(DType, fp64, fp32, fp16, bf16, fp8e4m3, fp8e5m2, fp8e4m3fnuz, fp8e5m2fnuz, i64, i32, i16, i8, u64, u32, u16,
            u8, bool_)

// Accepts ksweep's names and torch's, with or without "torch.".
std::optional<DType> parse_dtype(std::string_view name);

std::size_t size_of(DType dtype);
constexpr bool is_float(DType dtype) { return dtype < DType::i64; }
// The type that an oracle sees.
constexpr DType widened(DType dtype) { return is_float(dtype) ? DType::fp64 : dtype; }
double default_rtol(DType dtype);

struct FloatLimits {
  double epsilon;  // the step from 1 to the next value
  double least_normal;
  double largest;
};
FloatLimits limits_of(DType dtype);

// The C type that holds one element; formats that C lacks are their bits.
std::string_view c_type(DType dtype);

// Whether an integer type holds the value.
bool fits(DType dtype, std::int64_t value);
// Floats are rounded; integers keep the low bits.
void store_integer(DType dtype, std::int64_t value, std::byte* element);

// Exact, but for 64-bit integers beyond 2^53.
void load_doubles(DType dtype, const std::byte* elements, std::span<double> values);
// For a floating type. Rounds once, to nearest with ties to even. A value past the largest becomes infinity or, in a
// format that has none, NaN.
void store_doubles(DType dtype, std::span<const double> values, std::byte* elements);

inline double load_double(DType dtype, const std::byte* element) {
  double value = 0;
  load_doubles(dtype, element, {&value, 1});
  return value;
}

}  // namespace ksweep
