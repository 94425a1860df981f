#include "worker/measure/compare.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "common/text.h"
#include "worker/measure/layout.h"

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__
#error "the checker must see NaNs and infinities"
#endif

namespace ksweep {
namespace {

// The common case, quickly: the largest error if all are finite and within tolerance, otherwise nothing.
std::optional<double> largest_passing_error(const double* got, const double* expected, std::size_t count, double atol,
                                            double rtol) {
  double largest = 0;
  bool all_pass = true;
  for (std::size_t i = 0; i < count; ++i) {
    const double error = std::fabs(got[i] - expected[i]);
    all_pass &= error - (atol + rtol * std::fabs(expected[i])) <= 0;
    largest = error > largest ? error : largest;
  }
  return all_pass ? std::optional(largest) : std::nullopt;
}

// Counts wrong elements, remembering the first and the worst.
class Tracker {
 public:
  void note_error(double error) { difference_.max_abs_error = std::max(difference_.max_abs_error, error); }

  void note_wrong(std::size_t index, double excess) {
    if (difference_.count++ == 0) difference_.first = index;
    if (excess <= worst_excess_) return;
    worst_excess_ = excess;
    difference_.worst = index;
  }

  void judge(std::size_t index, double got, double expected, double allowed) {
    if (got == expected || (std::isnan(got) && std::isnan(expected))) return;
    const bool finite = std::isfinite(got) && std::isfinite(expected);
    const double error = finite ? std::fabs(got - expected) : INFINITY;
    note_error(error);
    if (!finite || error > allowed) note_wrong(index, finite ? error - allowed : INFINITY);
  }

  const Difference& difference() const { return difference_; }

 private:
  Difference difference_;
  double worst_excess_ = -1;
};

}  // namespace

Difference differing_bits(DType dtype, std::span<const std::byte> a, std::span<const std::byte> b) {
  if (std::memcmp(a.data(), b.data(), a.size()) == 0) return {};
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

Expected::Expected(Tensor tensor, Pages values) : tensor_(std::move(tensor)), values_(std::move(values)) {
  if (!is_float(tensor_.dtype) || tensor_.atol || tensor_.elements() == 0) {
    row_length_ = std::max<std::size_t>(1, tensor_.elements());
    atol_ = {tensor_.atol.value_or(0)};
    return;
  }
  for (const std::int64_t length : tensor_.shape) {
    if (length > 1) row_length_ = length;
  }
  for (std::size_t start = 0, count = tensor_.elements(); start < count; start += row_length_) {
    double largest = 0;
    for (const double value : values_.doubles().subspan(start, row_length_)) {
      if (std::fabs(value) > largest && std::isfinite(value)) largest = std::fabs(value);
    }
    atol_.push_back(tensor_.rtol * largest);
  }
}

Difference Expected::compare(std::span<const std::byte> dense) const {
  if (!is_float(tensor_.dtype)) return differing_bits(tensor_.dtype, dense, values_.bytes());
  const std::span<const double> expected = values_.doubles();
  Tracker tracker;
  std::array<double, 1024> block;
  for (std::size_t start = 0; start < expected.size(); start += block.size()) {
    const std::size_t end = std::min(start + block.size(), expected.size());
    load_doubles(tensor_.dtype, &dense[start * size_of(tensor_.dtype)], std::span(block).first(end - start));
    for (std::size_t from = start, row = start / row_length_; from < end; ++row) {
      const std::size_t to = std::min(end, (row + 1) * row_length_);
      if (const auto error =
              largest_passing_error(&block[from - start], &expected[from], to - from, atol_[row], tensor_.rtol)) {
        tracker.note_error(*error);
      } else {
        for (std::size_t i = from; i < to; ++i) {
          tracker.judge(i, block[i - start], expected[i], atol_[row] + tensor_.rtol * std::fabs(expected[i]));
        }
      }
      from = to;
    }
  }
  return tracker.difference();
}

std::string Expected::describe(const Difference& difference, std::span<const std::byte> dense, Paint paint) const {
  const DType dtype = tensor_.dtype;
  const auto at = [&](std::size_t index) {
    return fmt::format("at {}: got {}{}, expected {}", format_index(tensor_, index),
                       format_element(dtype, dense, index),
                       explain(origins_of(dtype, paint, dense.subspan(index * size_of(dtype), size_of(dtype)))[0]),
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

double Expected::largest_atol() const { return std::ranges::max(atol_); }

std::optional<std::string> Expected::warning() const {
  if (!is_float(tensor_.dtype) || tensor_.elements() == 0) return std::nullopt;
  const std::span<const double> expected = values_.doubles();
  if (std::ranges::none_of(expected, [](double value) { return std::isfinite(value); })) {
    return fmt::format("the reference for `{}` has no finite value", tensor_.name);
  }
  double largest = 0;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    const double magnitude = std::fabs(expected[i]);
    if (!std::isfinite(magnitude) || magnitude > atol_at(i) + tensor_.rtol * magnitude) return std::nullopt;
    largest = std::max(largest, magnitude);
  }
  if (largest == 0) return std::nullopt;
  return fmt::format(
      "all zeros would pass the tolerance of `{}`: atol is {:.3g} and its largest reference value {:.3g}", tensor_.name,
      largest_atol(), largest);
}

}  // namespace ksweep
