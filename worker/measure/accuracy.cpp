#include "worker/measure/accuracy.h"

namespace ksweep {

void Accuracy::add_draw(const Answers& answers, const std::vector<VariantRun>& runs) {
  for (const auto& [name, expected] : answers) {
    if (!is_float(expected.tensor().dtype) || expected.values().empty()) continue;
    Output& output = outputs_[name];
    const auto count = static_cast<double>(expected.values().size());
    output.dtype = expected.tensor().dtype;
    output.elements += count;
    output.of_reference += expected.finite_squares() / count;
    for (const VariantRun& run : runs) {
      for (const OutputFigures& figures : run.outputs()) {
        if (figures.name == name) output.of_error[run.variant()] += figures.rms_error * figures.rms_error;
      }
    }
  }
}

void Accuracy::warn(std::vector<VariantRun>& runs, const VariantRun& baseline) const {
  constexpr double kTimesBaseline = 8;
  constexpr double kFewEpsilons = 3;
  for (VariantRun& run : runs) {
    for (const auto& [name, output] : outputs_) {
      if (!run.alive()) break;
      const double epsilon = limits_of(output.dtype).epsilon * std::sqrt(output.of_reference);
      const double own = std::sqrt(output.of_error.at(run.variant()));
      const double of_baseline = std::sqrt(output.of_error.at(baseline.variant()));
      // Over a few elements, one of two equally good kernels has that much less error about once in a million.
      const double by_chance = std::pow(1e6, 1 / output.elements) * std::max(of_baseline, epsilon / 8);
      if (own <= kFewEpsilons * epsilon || own < std::max(kTimesBaseline * of_baseline, by_chance)) continue;
      const double size = std::sqrt(output.of_reference);
      run.warn({WarningKind::large_error,
                fmt::format(
                    "`{}` is within tolerance, but its RMS error is {}: {:.2g} of the reference, against {:.2g}", name,
                    of_baseline > 0 ? fmt::format("{:.0f} times the baseline's", own / of_baseline)
                                    : "far above the baseline's",
                    own / size, of_baseline / size)});
      break;
    }
  }
}

}  // namespace ksweep
