#include "worker/measure/weak_reference.h"

#include <fmt/core.h>

namespace ksweep {

void WeakReferences::add(const Expected& expected) {
  const Tensor& tensor = expected.tensor();
  if (!is_float(tensor.dtype) || tensor.elements() == 0) return;
  Output& output = outputs_.try_emplace(tensor.name, Output{tensor}).first->second;
  for (std::size_t i = 0; const double value : expected.values()) {
    // Nothing more can come of it.
    if (output.has_finite && (output.has_other || output.from > output.to)) return;
    const double allowed = expected.atol_at(i++) + tensor.rtol * std::fabs(value);
    (std::isfinite(value) ? output.has_finite : output.has_other) = true;
    if (!std::isfinite(value)) continue;
    output.least = std::min(output.least, value);
    output.greatest = std::max(output.greatest, value);
    output.from = std::max(output.from, value - allowed);
    output.to = std::min(output.to, value + allowed);
  }
}

std::vector<Warning> WeakReferences::warnings() const {
  std::vector<Warning> warnings;
  for (const auto& [name, output] : outputs_) {
    if (!output.has_finite)
      warnings.push_back(
          {WarningKind::no_finite_reference, fmt::format("the reference for `{}` has no finite value", name)});
    if (output.has_other || output.from > output.to) continue;
    const Tensor& tensor = output.tensor;
    const double largest = std::max(-output.least, output.greatest);
    if (output.from <= 0 && output.to >= 0 && largest > 0) {
      warnings.push_back(
          {WarningKind::zeros_pass,
           fmt::format("all zeros would pass the tolerance of `{}`, whose largest reference value is {:.3g}", name,
                       largest)});
    } else if ((tensor.atol || tensor.rtol > coarsest_rtol_) &&
               output.greatest - output.least > default_rtol(tensor.dtype) * largest) {
      warnings.push_back({WarningKind::constant_passes,
                          fmt::format("the constant {:.3g} would pass the stated tolerance of `{}`, whose reference "
                                      "values lie between {:.3g} and {:.3g}",
                                      (output.from + output.to) / 2, name, output.least, output.greatest)});
    }
  }
  return warnings;
}

}  // namespace ksweep
