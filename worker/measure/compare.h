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

struct Extent {
  double largest_finite = 0;  // magnitude
  bool has_nan = false;
  bool has_infinity = false;
  double finite_squares = 0;  // their sum

  void add(const Extent& other) {
    largest_finite = std::max(largest_finite, other.largest_finite);
    has_nan |= other.has_nan;
    has_infinity |= other.has_infinity;
    finite_squares += other.finite_squares;
  }
};
Extent extent_of(std::span<const double> values);

Difference differing_bits(DType dtype, std::span<const std::byte> a, std::span<const std::byte> b);
std::string format_element(DType dtype, std::span<const std::byte> dense, std::size_t index);

// The right values of one output, with their tolerances. A row is the last axis that is longer than 1.
class Expected {
 public:
  // `values` is dense and widened.
  Expected(Tensor tensor, Pages values);

  Difference compare(std::span<const std::byte> dense) const;
  std::string describe(const Difference& difference, std::span<const std::byte> dense, FillPattern pattern) const;
  const Tensor& tensor() const { return tensor_; }
  std::span<const std::byte> bytes() const { return values_.bytes(); }

  // The rest is for floats.
  std::span<const double> values() const { return values_.doubles(); }
  std::size_t row_length() const { return row_length_; }
  double atol_at(std::size_t index) const { return atol_[index / row_length_]; }
  double row_atol(std::size_t row) const { return atol_[row]; }
  double largest_atol() const;
  // The least that would let those elements pass, as the atol of every row.
  double least_atol(std::span<const std::byte> dense) const;

  // The largest finite magnitude in each row of values that are laid out like these.
  std::vector<double> row_sizes(std::span<const double> of) const;
  // What extent_of() gives for a row of the right values.
  double row_size(std::size_t row) const { return sizes_[row]; }
  bool is_finite(std::size_t row) const { return is_finite_[row] != 0; }
  bool is_finite() const { return std::ranges::count(is_finite_, 0) == 0; }
  double largest_size() const { return sizes_.empty() ? 0 : std::ranges::max(sizes_); }
  double finite_squares() const { return finite_squares_; }
  std::size_t rows() const { return atol_.size(); }
  // With an infinite atol, anything passes in that row.
  void raise_atol(std::size_t row, double atol) { atol_[row] = std::max(atol_[row], atol); }
  // Frees the values. The tolerances and sizes stay.
  void drop_values() { values_ = Pages(); }

 private:
  // Calls visit(row, its extent) for each row, on all cores.
  template <class Visit>
  void for_each_row(std::span<const double> of, Visit visit) const;

  Tensor tensor_;
  Pages values_;
  std::size_t row_length_ = 1;
  // These three are of each row.
  std::vector<double> atol_;
  std::vector<double> sizes_;
  std::vector<std::uint8_t> is_finite_;
  double finite_squares_ = 0;
};

}  // namespace ksweep
