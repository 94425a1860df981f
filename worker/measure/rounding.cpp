#include "worker/measure/rounding.h"

#include <cmath>

namespace ksweep {
namespace {

// A row has cancelled if it is this much smaller than it could be.
constexpr double kCancelled = 4;

void keep_larger(std::vector<double>& sizes, const std::vector<double>& others) {
  sizes.resize(others.size());
  for (std::size_t row = 0; row < others.size(); ++row) sizes[row] = std::max(sizes[row], others[row]);
}

// How many terms a sum behind the output may have.
double longest_sum(std::span<const Tensor> tensors, double size, double uncancelled, bool is_row_wrong) {
  double longest_axis = 0;
  double most_elements = 0;
  for (const Tensor& tensor : tensors) {
    if (!tensor.is_input() || !is_float(tensor.dtype)) continue;
    most_elements = std::max(most_elements, static_cast<double>(tensor.elements()));
    for (const std::int64_t length : tensor.shape) longest_axis = std::max(longest_axis, static_cast<double>(length));
  }
  // The jitters of n terms of one sign add up to 1 / sqrt(n) of the jitter of their sum. A sum that only scales a row,
  // as in a softmax, does not show so, but then most of the row is wrong.
  const double measured = uncancelled > 0 ? std::min(most_elements, std::pow(size / uncancelled, 2)) : 0;
  return std::max(measured, is_row_wrong ? longest_axis : 0);
}

}  // namespace

Rounding::Rounding(const Answers& answers, Variations& variations, Ask ask)
    : variations_(variations), ask_(std::move(ask)) {
  const double jitter = variations.jitter();
  for (int draw = 0; draw < 2; ++draw) {
    const std::optional<Outputs> moved = ask_(variations.jittered());
    if (!moved) return;
    for (const auto& [name, expected] : answers) {
      if (!is_float(expected.tensor().dtype)) continue;
      const std::span<double> values = moved->at(name).doubles();
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = (values[i] - expected.values()[i]) / jitter;
      keep_larger(uncancelled_[name], expected.row_sizes(values));
    }
  }
}

double Rounding::uncancelled_size(const std::string& output, std::size_t row) const {
  const auto found = uncancelled_.find(output);
  return found == uncancelled_.end() ? 0 : found->second.at(row);
}

void Rounding::allow_for_chance(Answers& answers) const {
  std::map<std::string, std::map<std::size_t, double>> cancelled;  // the rows, with their sizes
  for (const auto& [name, sizes] : uncancelled_) {
    const Expected& expected = answers.at(name);
    for (std::size_t row = 0; row < expected.rows(); ++row) {
      const double size = expected.row_size(row);
      if (!expected.tensor().atol && sizes[row] > kCancelled * size) cancelled[name][row] = size;
    }
  }
  for (int draw = 0; draw < 3 && !cancelled.empty() && !variations_.random_inputs().empty(); ++draw) {
    const std::optional<Outputs> other = ask_(variations_.redrawn());
    if (!other) return;
    for (const auto& [name, rows] : cancelled) {
      Expected& expected = answers.at(name);
      const std::vector<double> sizes = expected.row_sizes(other->at(name).doubles());
      for (const auto& [row, size] : rows) {
        if (sizes[row] > kCancelled * size)
          expected.raise_atol(row, expected.tensor().rtol * std::min(sizes[row], uncancelled_size(name, row)));
      }
    }
  }
}

std::optional<std::string> Rounding::explain(const Expected& expected, const Difference& difference,
                                             std::span<const std::byte> dense, std::span<const Tensor> tensors) const {
  constexpr double kIllConditioned = 8;
  constexpr double kMostRowDrift = 0.01;
  const Tensor& tensor = expected.tensor();
  const std::size_t row = difference.worst / expected.row_length();
  const double size = expected.row_size(row);
  const double uncancelled = uncancelled_size(tensor.name, row);
  const double error = std::fabs(load_double(tensor.dtype, &dense[difference.worst * size_of(tensor.dtype)]) -
                                 expected.values()[difference.worst]);
  if (uncancelled > kIllConditioned * size && error <= default_rtol(tensor.dtype) * uncancelled) {
    return fmt::format(
        "the problem is ill-conditioned: terms of about {:.2g} cancel to {:.2g}, so rounding can cause "
        "this error",
        uncancelled, size);
  }
  const DType accumulator = tensor.dtype == DType::fp64 ? DType::fp64 : DType::fp32;
  const bool is_row_wrong = 2 * difference.count > expected.row_length() && error < kMostRowDrift * size;
  const double terms = longest_sum(tensors, size, uncancelled, is_row_wrong);
  if (error > terms * limits_of(accumulator).epsilon / 4 * size) return std::nullopt;
  return fmt::format("a long sum drifts: if the kernel adds up about {:.1g} terms in {}, rounding can cause this error",
                     terms, name_of(accumulator));
}

std::string format_tolerance(double atol, double rtol) {
  const double step = atol > 0 ? std::pow(10, std::floor(std::log10(atol)) - 1) : 1;
  return fmt::format("`tolerance: {{atol: {:.2g}, rtol: {:g}}}`", atol > 0 ? (std::floor(atol / step) + 1) * step : 0,
                     rtol);
}

}  // namespace ksweep
