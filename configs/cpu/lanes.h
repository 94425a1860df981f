// LANES floats that work on one row together. With 1 a kernel is the `whole` variant, and with 8 the `local` one.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#ifndef LANES
#define LANES 8
#endif

#if LANES == 1
using Floats = float;
using Bits = std::uint32_t;
#else
using Floats = float __attribute__((vector_size(LANES * sizeof(float))));
using Bits = std::uint32_t __attribute__((vector_size(LANES * sizeof(float))));
#endif
using EachLane = std::array<float, LANES>;

constexpr float kLowest = -__FLT_MAX__;

inline Floats all(float value) { return value - Floats{}; }
inline Floats larger(Floats a, Floats b) { return a > b ? a : b; }

inline float sum_of(Floats values) {
  float sum = 0;
  for (const float value : std::bit_cast<EachLane>(values)) sum += value;
  return sum;
}

inline float largest_of(Floats values) {
  float largest = kLowest;
  for (const float value : std::bit_cast<EachLane>(values)) largest = value > largest ? value : largest;
  return largest;
}

// e^x as 2^n e^r, with |r| at most ln(2) / 2 and a Taylor series for e^r. Results too small for a float are 0.
inline Floats exponential(Floats x) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves an integer in the low bits
  const Floats bounded = x > 88.F ? all(88.F) : larger(x, all(-87.F));
  const Floats rounded = bounded * 1.44269504F + kRounder;
  const Floats n = rounded - kRounder;
  const Floats r = bounded - n * 0x1.62ep-1F - n * 0x1.0bfbe8p-15F;
  const Floats series =
      1 + r * (1 + r * (1.F / 2 + r * (1.F / 6 + r * (1.F / 24 + r * (1.F / 120 + r * (1.F / 720))))));
  const auto power = std::bit_cast<Floats>((std::bit_cast<Bits>(rounded) + 127) << 23);
  return x < -87.F ? Floats{} : series * power;
}

inline Floats sigmoid(Floats x) { return 1 / (1 + exponential(-x)); }

// LANES columns of a row, from `first` on.
struct Chunk {
  int first;

  Floats load(const float* row, float /*padding*/ = 0) const {
    Floats values;
    __builtin_memcpy(&values, row + first, sizeof values);
    return values;
  }
  void store(float* row, Floats values) const { __builtin_memcpy(row + first, &values, sizeof values); }
};

#if LANES > 1
// The last columns of a row. The lanes beyond them hold the padding.
struct Remainder {
  int first;
  int count;

  Floats load(const float* row, float padding = 0) const {
    Floats values;
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; ++lane) values[lane] = lane < count ? row[first + lane] : padding;
    return values;
  }
  void store(float* row, Floats values) const {
#pragma GCC unroll 16
    for (int lane = 0; lane < LANES; ++lane) {
      if (lane < count) row[first + lane] = values[lane];
    }
  }
};
#endif

template <class Body>
[[gnu::always_inline]] inline void for_columns(int cols, Body body) {
  int first = 0;
  for (; first + LANES <= cols; first += LANES) body(Chunk{first});
#if LANES > 1
  if (first < cols) body(Remainder{first, cols - first});
#endif
}

// With -fopenmp, the threads share the rows.
template <class Body>
inline void for_rows(int rows, Body body) {
#pragma omp parallel for schedule(static)
  for (std::ptrdiff_t row = 0; row < rows; ++row) body(row);
}

// `y` may be `x`.
inline void softmax_row(const float* x, float* y, int cols) {
  Floats peaks = all(kLowest);
  for_columns(cols, [&](auto at) { peaks = larger(peaks, at.load(x, kLowest)); });
  const float peak = largest_of(peaks);
  Floats sums{};
  for_columns(cols, [&](auto at) {
    const Floats weights = exponential(at.load(x, kLowest) - peak);
    at.store(y, weights);
    sums += weights;
  });
  const float scale = 1 / sum_of(sums);
  for_columns(cols, [&](auto at) { at.store(y, at.load(y) * scale); });
}
