#include "worker/measure/fill_pattern.h"

#include <array>
#include <cmath>
#include <cstring>

#include "common/model/step.h"
#include "worker/device/parallel.h"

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
std::uint64_t large(DType dtype, FillPattern pattern, std::size_t salt) {
  const double magnitude =
      size_of(dtype) == 1 ? 224 * std::pow(0.75, salt % 8) : 6e4 - 512.0 * static_cast<double>(salt % 64);
  return element_of(dtype, pattern == FillPattern::high ? magnitude : -magnitude);
}

// Nothing is less than an unsigned zero, so those guards cannot differ by buffer.
std::uint64_t extreme(DType dtype, FillPattern pattern, std::size_t salt) {
  const bool is_signed = fits(dtype, -1);
  if (pattern == FillPattern::high) return kEachByte * ((is_signed ? 0x7f : 0xff) - salt);
  return is_signed ? kEachByte * (0x80 + salt) : 0;
}

Origin origin_of_nan(std::uint64_t bits, int mark_shift) {
  switch ((bits >> mark_shift) & 3) {
    case kGuardMark: return Origin::from_guard;
    case kPoisonMark: return Origin::from_poison;
    default: return Origin::kernel;
  }
}

}  // namespace

std::uint64_t guard_element(DType dtype, FillPattern pattern, std::size_t buffer) {
  if (!is_float(dtype))
    return pattern == FillPattern::nan ? kEachByte * (0xa0 + buffer % 32) : extreme(dtype, pattern, 1 + buffer % 32);
  return pattern == FillPattern::nan ? marked_nan(dtype, kGuardMark, buffer) : large(dtype, pattern, buffer + 1);
}

std::uint64_t poison_element(DType dtype, FillPattern pattern) {
  if (!is_float(dtype)) return pattern == FillPattern::nan ? kEachByte * 0xcd : extreme(dtype, pattern, 0);
  return pattern == FillPattern::nan ? marked_nan(dtype, kPoisonMark, 0) : large(dtype, pattern, 0);
}

void fill_with_poison(DType dtype, FillPattern pattern, std::span<std::byte> elements) {
  const std::size_t size = size_of(dtype);
  for_each_piece(elements.size() / size, [&](std::size_t first, std::size_t length) {
    fill_elements(elements.subspan(first * size, length * size), size, poison_element(dtype, pattern));
  });
}

std::vector<Origin> origins_of(DType dtype, FillPattern pattern, std::span<const std::byte> dense) {
  const std::size_t size = size_of(dtype);
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - 8 * size);
  const std::uint64_t poison = poison_element(dtype, pattern) & mask;
  const auto shift = mark_shift(dtype);
  const std::uint64_t infinity = shift ? element_of(dtype, INFINITY) : 0;
  std::vector<Origin> origins(dense.size() / size);
  for (std::size_t i = 0; i < origins.size(); ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &dense[i * size], size);
    if (bits == poison && poison != 0) {
      origins[i] = Origin::unwritten;
    } else if (shift && (bits & infinity) == infinity) {
      origins[i] = origin_of_nan(bits, *shift);
    }
  }
  return origins;
}

std::string_view explain(Origin origin) {
  constexpr std::array<std::string_view, 4> kExplanations = {
      "", " (the poison: never written)", " (from a guard band: a read out of bounds)",
      " (from the poison: an output or scratch is read before it is written)"};
  return kExplanations[static_cast<std::size_t>(origin)];
}

}  // namespace ksweep
