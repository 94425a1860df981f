#include "worker/measure/oracle_error.h"

#include <cmath>

namespace ksweep {

std::optional<double> allow_for_oracle_error(Expected& expected, std::span<const double> narrow,
                                             std::span<const Tensor> tensors) {
  constexpr double kTimesError = 2;
  constexpr double kTimesTolerance = 4;
  const auto gives_rtol = [&](const Tensor& tensor) {
    return is_float(tensor.dtype) && default_rtol(tensor.dtype) == expected.tensor().rtol;
  };
  const bool is_default = !expected.tensor().atol && std::ranges::any_of(tensors, gives_rtol);
  const std::span<const double> right = expected.values();
  if (right.empty()) return std::nullopt;
  double squares = 0;
  for (std::size_t row = 0, i = 0; row < expected.rows(); ++row) {
    double largest = 0;
    for (const std::size_t end = i + expected.row_length(); i < end; ++i) {
      const double error = std::isfinite(right[i]) ? std::abs(narrow[i] - right[i]) : 0;
      squares += error * error;
      if (std::isfinite(error)) largest = std::max(largest, error);
    }
    if (is_default) expected.raise_atol(row, std::min(kTimesError * largest, kTimesTolerance * expected.row_atol(row)));
  }
  return std::isfinite(squares) ? std::optional(std::sqrt(squares / static_cast<double>(right.size()))) : std::nullopt;
}

}  // namespace ksweep
