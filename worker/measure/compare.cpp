#include "worker/measure/compare.h"

#include <fmt/core.h>

#include <cmath>

#include "common/base/text.h"
#include "worker/device/parallel.h"
#include "worker/measure/layout.h"
#include "worker/measure/vectors.h"

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "the checker must see NaNs and infinities"
#endif

namespace ksweep {
namespace {

// Sums run in this many lanes on every host, so that they have the same bits everywhere.
constexpr std::size_t kLanes = 4;
using Doubles = double __attribute__((vector_size(kLanes * sizeof(double))));
using Masks = std::int64_t __attribute__((vector_size(kLanes * sizeof(double))));

// A last, partial vector is filled with zeros.
[[gnu::always_inline]] inline void load_lanes(Doubles& lanes, const double* values, std::size_t left) {
  if (left >= kLanes) return static_cast<void>(std::memcpy(&lanes, values, sizeof lanes));
  lanes = Doubles{values[0], left > 1 ? values[1] : 0, left > 2 ? values[2] : 0, 0};
}

// The common case, quickly. False unless all errors are finite and within tolerance.
KSWEEP_WIDE_VECTORS bool find_passing_errors(const double* got, const double* expected, std::size_t count, double atol,
                                             double rtol, Difference& errors) {
  Doubles largest{};
  Doubles squares{};
  Masks all_pass = ~Masks{};
  for (std::size_t i = 0; i < count; i += kLanes) {
    Doubles ours;
    Doubles right;
    load_lanes(ours, got + i, count - i);
    load_lanes(right, expected + i, count - i);
    const auto error = Doubles(Masks(ours - right) & INT64_MAX);
    all_pass &= error - (atol + rtol * Doubles(Masks(right) & INT64_MAX)) <= 0;
    largest = error > largest ? error : largest;
    squares += error * error;
  }
  errors.max_abs_error = std::max(std::max(largest[0], largest[1]), std::max(largest[2], largest[3]));
  errors.squared_error = squares[0] + squares[1] + squares[2] + squares[3];
  return (all_pass[0] & all_pass[1] & all_pass[2] & all_pass[3]) != 0;
}

KSWEEP_WIDE_VECTORS void find_extent(const double* values, std::size_t count, Extent& extent) {
  Doubles largest{};
  Doubles squares{};
  Masks all_numbers = ~Masks{};
  Masks any_infinite{};
  for (std::size_t i = 0; i < count; i += kLanes) {
    Doubles lanes;
    load_lanes(lanes, values + i, count - i);
    const auto size = Doubles(Masks(lanes) & INT64_MAX);
    const auto finite = Doubles(Masks(size) & (size < HUGE_VAL));
    all_numbers &= size <= HUGE_VAL;
    any_infinite |= size == HUGE_VAL;
    largest = finite > largest ? finite : largest;
    squares += finite * finite;
  }
  for (std::size_t lane = 0; lane < kLanes; ++lane)
    extent.add({largest[lane], all_numbers[lane] == 0, any_infinite[lane] != 0, squares[lane]});
}

// Counts wrong elements, remembering the first and the worst.
class Tracker {
 public:
  void note_error(double largest, double squares = 0) {
    difference_.max_abs_error = std::max(difference_.max_abs_error, largest);
    difference_.squared_error += squares;
  }

  void note_wrong(std::size_t index, double excess) {
    if (difference_.count++ == 0) difference_.first = index;
    if (excess <= worst_excess_) return;
    worst_excess_ = excess;
    difference_.worst = index;
  }

  void compare_element(std::size_t index, double got, double expected, double allowed) {
    if (got == expected || (std::isnan(got) && std::isnan(expected)) || allowed == INFINITY) return;
    const bool finite = std::isfinite(got) && std::isfinite(expected);
    const double error = finite ? std::fabs(got - expected) : INFINITY;
    note_error(error, finite ? error * error : 0);
    if (!finite || error > allowed) note_wrong(index, finite ? error - allowed : INFINITY);
  }

  // Elements of one row, from that index on.
  void compare_run(std::size_t index, const double* got, std::span<const double> expected, double atol, double rtol) {
    if (Difference errors; find_passing_errors(got, expected.data(), expected.size(), atol, rtol, errors))
      return note_error(errors.max_abs_error, errors.squared_error);
    for (const double value : expected)
      compare_element(index++, *got++, value, atol + (std::isfinite(value) ? rtol * std::fabs(value) : 0));
  }

  // The other's elements come after these.
  void append(const Tracker& other) {
    const Difference& later = other.difference_;
    note_error(later.max_abs_error, later.squared_error);
    if (later.count == 0) return;
    if (difference_.count == 0) difference_.first = later.first;
    difference_.count += later.count;
    if (other.worst_excess_ <= worst_excess_) return;
    worst_excess_ = other.worst_excess_;
    difference_.worst = later.worst;
  }

  const Difference& difference() const { return difference_; }

 private:
  Difference difference_;
  double worst_excess_ = -1;
};

}  // namespace

Extent extent_of(std::span<const double> values) {
  Extent whole;
  if (values.size() <= kPieceElements) {
    find_extent(values.data(), values.size(), whole);
    return whole;
  }
  std::vector<Extent> pieces(pieces_in(values.size()));
  for_each_piece(values.size(), [&](std::size_t first, std::size_t length) {
    find_extent(&values[first], length, pieces[first / kPieceElements]);
  });
  for (const Extent& piece : pieces) whole.add(piece);
  return whole;
}

Difference differing_bits(DType dtype, std::span<const std::byte> a, std::span<const std::byte> b) {
  if (equal_bytes(a, b.data())) return {};
  Tracker tracker;
  const std::size_t size = size_of(dtype);
  for (std::size_t at = 0; at < a.size(); at += size) {
    if (std::memcmp(&a[at], &b[at], size) == 0) continue;
    const double error = std::fabs(load_double(dtype, &a[at]) - load_double(dtype, &b[at]));
    tracker.note_error(error);
    tracker.note_wrong(at / size, error);
  }
  return tracker.difference();
}

std::string format_element(DType dtype, std::span<const std::byte> dense, std::size_t index) {
  const std::byte* element = &dense[index * size_of(dtype)];
  if (dtype == DType::i64 || dtype == DType::u64) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, element, sizeof bits);
    return dtype == DType::u64 ? std::to_string(bits) : std::to_string(static_cast<std::int64_t>(bits));
  }
  const double value = load_double(dtype, element);
  return is_float(dtype) && dtype != DType::fp64 ? fmt::format("{}", static_cast<float>(value))
                                                 : fmt::format("{}", value);
}

template <class Visit>
void Expected::for_each_row(std::span<const double> of, Visit visit) const {
  const auto visit_rows = [&](std::size_t first, std::size_t rows) {
    for (std::size_t row = first; row < first + rows; ++row)
      visit(row, extent_of(of.subspan(row * row_length_, row_length_)));
  };
  // A long row takes all cores by itself.
  if (row_length_ > kPieceElements) return visit_rows(0, of.size() / row_length_);
  for_each_piece(of.size() / row_length_, visit_rows, pieces_in(kPieceElements, row_length_));
}

Expected::Expected(Tensor tensor, Pages values) : tensor_(std::move(tensor)), values_(std::move(values)) {
  if (!is_float(tensor_.dtype)) return;
  for (const std::int64_t length : tensor_.shape) {
    if (length > 1) row_length_ = length;
  }
  const std::size_t rows = values_.doubles().size() / row_length_;
  std::vector<double> squares(rows);
  atol_.resize(rows);
  sizes_.resize(rows);
  is_finite_.resize(rows);
  for_each_row(values_.doubles(), [&](std::size_t row, const Extent& extent) {
    atol_[row] = tensor_.atol.value_or(tensor_.rtol * extent.largest_finite);
    sizes_[row] = extent.largest_finite;
    is_finite_[row] = static_cast<std::uint8_t>(!extent.has_nan && !extent.has_infinity);
    squares[row] = extent.finite_squares;
  });
  for (const double of_row : squares) finite_squares_ += of_row;
}

std::vector<double> Expected::row_sizes(std::span<const double> of) const {
  std::vector<double> sizes(of.size() / row_length_);
  for_each_row(of, [&](std::size_t row, const Extent& extent) { sizes[row] = extent.largest_finite; });
  return sizes;
}

Difference Expected::compare(std::span<const std::byte> dense) const {
  if (!is_float(tensor_.dtype)) return differing_bits(tensor_.dtype, dense, values_.bytes());
  const std::span<const double> expected = values_.doubles();
  std::vector<Tracker> trackers(pieces_in(expected.size()));
  for_each_piece(expected.size(), [&](std::size_t first, std::size_t length) {
    Tracker tracker;
    std::array<double, 1024> block;
    for (std::size_t start = first; start < first + length; start += block.size()) {
      const std::size_t end = std::min(start + block.size(), first + length);
      load_doubles(tensor_.dtype, &dense[start * size_of(tensor_.dtype)], std::span(block).first(end - start));
      for (std::size_t from = start, row = start / row_length_; from < end; ++row) {
        const std::size_t to = std::min(end, (row + 1) * row_length_);
        tracker.compare_run(from, &block[from - start], expected.subspan(from, to - from), atol_[row], tensor_.rtol);
        from = to;
      }
    }
    trackers[first / kPieceElements] = tracker;
  });
  Tracker all;
  for (const Tracker& tracker : trackers) all.append(tracker);
  return all.difference();
}

std::string Expected::describe(const Difference& difference, std::span<const std::byte> dense,
                               FillPattern pattern) const {
  const DType dtype = tensor_.dtype;
  const auto at = [&](std::size_t index) {
    return fmt::format("at {}: got {}{}, expected {}", format_index(tensor_, index),
                       format_element(dtype, dense, index),
                       explain(origins_of(dtype, pattern, dense.subspan(index * size_of(dtype), size_of(dtype)))[0]),
                       format_element(widened(dtype), values_.bytes(), index));
  };
  std::string text =
      fmt::format("`{}` has {} of {} wrong; ", tensor_.name, difference.count, counted(tensor_.elements(), "element"));
  text += difference.worst == difference.first
              ? "first and worst " + at(difference.first)
              : fmt::format("first {}; worst {}", at(difference.first), at(difference.worst));
  return is_float(dtype) ? fmt::format("{} (atol {:.3g}, rtol {:.3g})", text, atol_at(difference.worst), tensor_.rtol)
                         : text;
}

double Expected::largest_atol() const { return atol_.empty() ? tensor_.atol.value_or(0) : std::ranges::max(atol_); }

double Expected::least_atol(std::span<const std::byte> dense) const {
  double least = 0;
  for (std::size_t i = 0; const double expected : values()) {
    const double error = std::fabs(load_double(tensor_.dtype, &dense[i++ * size_of(tensor_.dtype)]) - expected);
    if (std::isfinite(error)) least = std::max(least, error - tensor_.rtol * std::fabs(expected));
  }
  return least;
}

}  // namespace ksweep
