#include "common/model/dtype.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace ksweep {
namespace {

static_assert(std::endian::native == std::endian::little, "keys, tensors and .npy files are taken as little-endian");

struct Facts {
  std::size_t size;
  double rtol;
  std::string_view c_type;
  std::string_view torch_name;
  std::string_view torch_alias;
};

constexpr std::array<Facts, 17> kFacts = {{
    {8, 1e-10, "double", "float64", "double"},
    {4, 5e-5, "float", "float32", "float"},
    {2, 2e-3, "_Float16", "float16", "half"},
    {2, 1.6e-2, "__UINT16_TYPE__", "bfloat16", ""},
    {1, 0.125, "__UINT8_TYPE__", "float8_e4m3fn", ""},
    {1, 0.25, "__UINT8_TYPE__", "float8_e5m2", ""},
    {1, 0.125, "__UINT8_TYPE__", "float8_e4m3fnuz", ""},
    {1, 0.25, "__UINT8_TYPE__", "float8_e5m2fnuz", ""},
    {8, 0, "__INT64_TYPE__", "int64", "long"},
    {4, 0, "int", "int32", "int"},
    {2, 0, "short", "int16", "short"},
    {1, 0, "signed char", "int8", ""},
    {8, 0, "__UINT64_TYPE__", "uint64", ""},
    {4, 0, "unsigned", "uint32", ""},
    {2, 0, "unsigned short", "uint16", ""},
    {1, 0, "unsigned char", "uint8", ""},
    {1, 0, "bool", "bool", ""},
}};

const Facts& facts(DType dtype) { return kFacts[static_cast<std::size_t>(dtype)]; }

// A floating format of 8 or 16 bits. The codes are without the sign bit, which `nan` includes for the fnuz formats:
// they spend negative zero on it.
struct SmallFloat {
  int mantissa_bits;
  int bias;
  std::uint32_t sign;
  std::uint32_t largest;
  std::uint32_t nan;
  bool has_infinity;

  std::uint32_t encode(double value) const {
    if (std::isnan(value)) return nan;
    const auto bits = std::bit_cast<std::uint64_t>(std::fabs(value));
    const int exponent = static_cast<int>(bits >> 52) - 1023 + bias;
    const int dropped = 52 - mantissa_bits + std::max(0, 1 - exponent);
    std::uint64_t code = 0;
    if (dropped < 54) {
      const std::uint64_t significand = (bits & ((1ULL << 52) - 1)) | 1ULL << 52;
      const std::uint64_t odd = (significand >> dropped) & 1;
      code = (significand + (1ULL << (dropped - 1)) - 1 + odd) >> dropped;
      code += static_cast<std::uint64_t>(std::max(0, exponent - 1)) << mantissa_bits;
    }
    if (code > largest) code = has_infinity ? largest + 1 : nan;
    const bool negative = std::signbit(value) && (code != 0 || nan != sign);
    return static_cast<std::uint32_t>(code) | (negative ? sign : 0);
  }

  float decode(std::uint32_t code) const {
    const std::uint32_t magnitude = code & (sign - 1);
    const int exponent = static_cast<int>(magnitude >> mantissa_bits);
    const std::uint32_t one = 1U << mantissa_bits;
    float value = std::ldexp(static_cast<float>((magnitude & (one - 1)) | (exponent > 0 ? one : 0)),
                             std::max(exponent, 1) - bias - mantissa_bits);
    if (code == nan || magnitude > largest) {
      value = has_infinity && magnitude == largest + 1 ? INFINITY : NAN;
    }
    return (code & sign) != 0 ? -value : value;
  }
};

constexpr std::array<SmallFloat, 6> kSmallFloats = {{
    {10, 15, 0x8000, 0x7bff, 0x7e00, true},
    {7, 127, 0x8000, 0x7f7f, 0x7fc0, true},
    {3, 7, 0x80, 0x7e, 0x7f, false},
    {2, 15, 0x80, 0x7b, 0x7e, true},
    {3, 8, 0x80, 0x7f, 0x80, false},
    {2, 16, 0x80, 0x7f, 0x80, false},
}};

std::size_t small_index(DType dtype) { return static_cast<std::size_t>(dtype) - static_cast<std::size_t>(DType::fp16); }

const float* decoding_table(DType dtype) {
  static const auto tables = [] {
    std::array<std::vector<float>, kSmallFloats.size()> all;
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (std::uint32_t code = 0; code < 2 * kSmallFloats[i].sign; ++code)
        all[i].push_back(kSmallFloats[i].decode(code));
    }
    return all;
  }();
  return tables[small_index(dtype)].data();
}

template <class T, class Convert>
void load_as(const std::byte* elements, std::span<double> values, Convert convert) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    T element;
    std::memcpy(&element, elements + i * sizeof(T), sizeof(T));
    values[i] = convert(element);
  }
}

template <class T>
void load_as(const std::byte* elements, std::span<double> values) {
  load_as<T>(elements, values, [](T element) { return static_cast<double>(element); });
}

template <class T, class Convert>
void store_as(std::span<const double> values, std::byte* elements, Convert convert) {
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto element = static_cast<T>(convert(values[i]));
    std::memcpy(elements + i * sizeof(T), &element, sizeof(T));
  }
}

}  // namespace

std::optional<DType> parse_dtype(std::string_view name) {
  if (const auto dtype = enum_named<DType>(name)) return dtype;
  if (name.starts_with("torch.")) name.remove_prefix(6);
  for (std::size_t i = 0; i < kFacts.size() && !name.empty(); ++i) {
    if (name == kFacts[i].torch_name || name == kFacts[i].torch_alias) return static_cast<DType>(i);
  }
  return std::nullopt;
}

std::size_t size_of(DType dtype) { return facts(dtype).size; }
FloatLimits limits_of(DType dtype) {
  constexpr std::array<FloatLimits, 8> kLimits = {{{0x1p-52, 0x1p-1022, 0x1.fffffffffffffp1023},
                                                   {0x1p-23, 0x1p-126, 0x1.fffffep127},
                                                   {0x1p-10, 0x1p-14, 65504},
                                                   {0x1p-7, 0x1p-126, 0x1.fep127},
                                                   {0x1p-3, 0x1p-6, 448},
                                                   {0x1p-2, 0x1p-14, 57344},
                                                   {0x1p-3, 0x1p-7, 240},
                                                   {0x1p-2, 0x1p-15, 57344}}};
  return kLimits.at(static_cast<std::size_t>(dtype));
}

double default_rtol(DType dtype) { return facts(dtype).rtol; }
std::string_view c_type(DType dtype) { return facts(dtype).c_type; }

bool fits(DType dtype, std::int64_t value) {
  if (dtype == DType::bool_) return value == 0 || value == 1;
  const std::size_t bits = 8 * size_of(dtype);
  if (dtype >= DType::u64) return value >= 0 && (bits == 64 || value >> bits == 0);
  return value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

void store_integer(DType dtype, std::int64_t value, std::byte* element) {
  if (is_float(dtype)) {
    const auto real = static_cast<double>(value);
    store_doubles(dtype, {&real, 1}, element);
    return;
  }
  if (dtype == DType::bool_) value &= 1;
  std::memcpy(element, &value, size_of(dtype));
}

void load_doubles(DType dtype, const std::byte* elements, std::span<double> values) {
  switch (dtype) {
    case DType::fp64: load_as<double>(elements, values); return;
    case DType::fp32: load_as<float>(elements, values); return;
    case DType::i64: load_as<std::int64_t>(elements, values); return;
    case DType::i32: load_as<std::int32_t>(elements, values); return;
    case DType::i16: load_as<std::int16_t>(elements, values); return;
    case DType::i8: load_as<std::int8_t>(elements, values); return;
    case DType::u64: load_as<std::uint64_t>(elements, values); return;
    case DType::u32: load_as<std::uint32_t>(elements, values); return;
    case DType::u16: load_as<std::uint16_t>(elements, values); return;
    case DType::u8:
    case DType::bool_: load_as<std::uint8_t>(elements, values); return;
    default: break;
  }
  const auto look_up = [table = decoding_table(dtype)](std::uint32_t code) { return table[code]; };
  if (size_of(dtype) == 2) {
    load_as<std::uint16_t>(elements, values, look_up);
  } else {
    load_as<std::uint8_t>(elements, values, look_up);
  }
}

void store_doubles(DType dtype, std::span<const double> values, std::byte* elements) {
  const auto same = [](double value) { return value; };
  const auto encode = [dtype](double value) { return kSmallFloats[small_index(dtype)].encode(value); };
  switch (size_of(dtype)) {
    case 8: store_as<double>(values, elements, same); return;
    case 4: store_as<float>(values, elements, same); return;
    case 2: store_as<std::uint16_t>(values, elements, encode); return;
    default: store_as<std::uint8_t>(values, elements, encode);
  }
}

}  // namespace ksweep
