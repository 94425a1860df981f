// The values that fill guard bands and, as poison, the tensors that a kernel must write before it reads them.
#pragma once

#include "common/model/dtype.h"

namespace ksweep {

// One fill pattern is not enough. A NaN spoils any sum that strays into it, but max() and min() drop it, and it is the
// right answer where the oracle has a NaN. Integers get an odd pattern, then values near their largest and least.
enum class FillPattern : std::uint8_t { nan, high, low };

// An element, in the low bytes. Guards differ by buffer, so that copying one guard over another shows. The NaNs are
// signalling ones, so that even adding zero to a guard changes it.
std::uint64_t guard_element(DType dtype, FillPattern pattern, std::size_t buffer);
std::uint64_t poison_element(DType dtype, FillPattern pattern);
void fill_with_poison(DType dtype, FillPattern pattern, std::span<std::byte> elements);

// What an element's bits suggest. Only the first fill pattern's NaNs can be followed through arithmetic.
enum class Origin : std::uint8_t { kernel, unwritten, from_guard, from_poison };
std::vector<Origin> origins_of(DType dtype, FillPattern pattern, std::span<const std::byte> dense);
// As " (...)", or nothing.
std::string_view explain(Origin origin);

}  // namespace ksweep
