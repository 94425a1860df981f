// Holds an output against its reference. Never to be built with fast-math: a NaN must fail every comparison.
#pragma once

#include "common/evidence.h"
#include "worker/measure/pages.h"
#include "worker/measure/paint.h"

namespace ksweep {

struct Difference {
  std::size_t count = 0;
  std::size_t first = 0;
  std::size_t worst = 0;  // the furthest beyond its tolerance
  double max_abs_error = 0;
};

Difference differing_bits(DType dtype, std::span<const std::byte> a, std::span<const std::byte> b);
std::string format_element(DType dtype, std::span<const std::byte> dense, std::size_t index);

// The right values of one output, with their tolerances.
class Expected {
 public:
  // `values` is dense and widened.
  Expected(Tensor tensor, Pages values);

  Difference compare(std::span<const std::byte> dense) const;
  std::string describe(const Difference& difference, std::span<const std::byte> dense, Paint paint) const;

  double largest_atol() const;
  // Says so if the comparison proves little: where zeros would pass it, or the reference has no finite value.
  std::optional<std::string> warning() const;

 private:
  double atol_at(std::size_t index) const { return atol_[index / row_length_]; }

  Tensor tensor_;
  Pages values_;
  std::size_t row_length_ = 1;
  std::vector<double> atol_;  // of each row
};

}  // namespace ksweep
