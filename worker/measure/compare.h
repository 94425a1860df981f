// Holds an output against its reference. Never to be built with fast-math: a NaN must fail every comparison.
#pragma once

#include <algorithm>

#include "common/model/tensor.h"
#include "worker/measure/fill_pattern.h"
#include "worker/measure/pages.h"

namespace ksweep {

struct Difference {
  std::size_t count = 0;
  std::size_t first = 0;
  std::size_t worst = 0;  // the furthest beyond its tolerance
  double max_abs_error = 0;
  double squared_error = 0;  // summed over the finite elements
};

Difference differing_bits(DType dtype, std::span<const std::byte> a, std::span<const std::byte> b);
std::string format_element(DType dtype, std::span<const std::byte> dense, std::size_t index);

// The right values of one output, with their tolerances. A row is the last axis that is longer than 1.
class Expected {
 public:
  // `values` is dense and widened.
  Expected(Tensor tensor, Pages values);

  Difference compare(std::span<const std::byte> dense) const;
  std::string describe(const Difference& difference, std::span<const std::byte> dense, FillPattern pattern) const;

  // The rest is for floats.
  const Tensor& tensor() const { return tensor_; }
  std::span<const double> values() const { return values_.doubles(); }
  std::size_t row_length() const { return row_length_; }
  double atol_at(std::size_t index) const { return atol_[index / row_length_]; }
  double largest_atol() const;
  // The least that would let those elements pass, as the atol of every row.
  double least_atol(std::span<const std::byte> dense) const;

  // The largest finite magnitude in each row of values that are laid out like these.
  std::vector<double> row_sizes(std::span<const double> of) const;
  std::size_t rows() const { return atol_.size(); }
  // With an infinite atol, anything passes in that row.
  void raise_atol(std::size_t row, double atol) { atol_[row] = std::max(atol_[row], atol); }

 private:
  Tensor tensor_;
  Pages values_;
  std::size_t row_length_ = 1;
  std::vector<double> atol_;  // of each row
};

}  // namespace ksweep
