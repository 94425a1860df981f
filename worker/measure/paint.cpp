#include "worker/measure/paint.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

namespace ksweep {
namespace {

constexpr std::uint64_t kEachByte = 0x0101010101010101;

// Arithmetic and conversions keep a NaN's top payload bits, so the two below the quiet bit mark where it came from.
constexpr std::uint64_t kGuardMark = 1;
constexpr std::uint64_t kPoisonMark = 2;

// Where the mark lies, for the types with room for one.
std::optional<int> mark_shift(DType dtype) {
  constexpr std::array kMantissaBits = {52, 23, 10, 7};
  if (dtype > DType::bf16) return std::nullopt;
  return kMantissaBits[static_cast<std::size_t>(dtype)] - 3;
}

std::uint64_t element_of(DType dtype, double value) {
  std::uint64_t element = 0;
  store_doubles(dtype, {&value, 1}, reinterpret_cast<std::byte*>(&element));
  return element;
}

std::uint64_t marked_nan(DType dtype, std::uint64_t mark, std::size_t salt) {
  const auto shift = mark_shift(dtype);
  if (!shift) return element_of(dtype, NAN);
  return element_of(dtype, INFINITY) | mark << *shift | salt % (std::uint64_t{1} << *shift);
}

// Far from ordinary data, yet finite in every format.
std::uint64_t large(DType dtype, Paint paint, std::size_t salt) {
  const double magnitude =
      size_of(dtype) == 1 ? 224 * std::pow(0.75, salt % 8) : 6e4 - 512.0 * static_cast<double>(salt % 64);
  return element_of(dtype, paint == Paint::high ? magnitude : -magnitude);
}

}  // namespace

std::uint64_t guard_element(DType dtype, Paint paint, std::size_t buffer) {
  constexpr std::array<std::uint64_t, 3> kBytes = {0xa0, 0x50, 0x80};
  if (!is_float(dtype)) return kEachByte * (kBytes[static_cast<std::size_t>(paint)] + buffer % 32);
  return paint == Paint::nan ? marked_nan(dtype, kGuardMark, buffer) : large(dtype, paint, buffer + 1);
}

std::uint64_t poison_element(DType dtype, Paint paint) {
  constexpr std::array<std::uint64_t, 3> kBytes = {0xcd, 0x32, 0xd9};
  if (!is_float(dtype)) return kEachByte * kBytes[static_cast<std::size_t>(paint)];
  return paint == Paint::nan ? marked_nan(dtype, kPoisonMark, 0) : large(dtype, paint, 0);
}

void fill_elements(std::span<std::byte> bytes, DType dtype, std::uint64_t element) {
  if (bytes.empty()) return;
  std::memcpy(bytes.data(), &element, size_of(dtype));
  for (std::size_t filled = size_of(dtype); filled < bytes.size();) {
    const std::size_t more = std::min({filled, bytes.size() - filled, std::size_t{16384}});
    std::memcpy(&bytes[filled], bytes.data(), more);
    filled += more;
  }
}

std::string_view explain_element(DType dtype, Paint paint, const std::byte* element) {
  const std::uint64_t poison = poison_element(dtype, paint);
  if (std::memcmp(element, &poison, size_of(dtype)) == 0) return " (the poison: never written)";
  const auto shift = mark_shift(dtype);
  if (!shift || !std::isnan(load_double(dtype, element))) return "";
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(dtype));
  switch ((bits >> *shift) & 3) {
    case kGuardMark: return " (from a guard band: a read out of bounds)";
    case kPoisonMark: return " (from the poison: an output or scratch is read before it is written)";
    default: return "";
  }
}

}  // namespace ksweep
