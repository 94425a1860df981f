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
    std::optional<double> of_oracle;
    for (const VariantRun& run : runs) {
      for (const OutputFigures& figures : run.outputs()) {
        if (figures.name != name) continue;
        output.of_error[run.variant()] += figures.rms_error * figures.rms_error;
        if (run.alive()) of_oracle = figures.oracle_rms_error;
      }
    }
    output.of_oracle =
        output.of_oracle && of_oracle ? std::optional(*output.of_oracle + *of_oracle * *of_oracle) : std::nullopt;
  }
}

void Accuracy::warn(std::vector<VariantRun>& runs, const VariantRun* baseline) const {
  constexpr double kTimesYardstick = 8;
  constexpr double kFewEpsilons = 3;
  for (VariantRun& run : runs) {
    for (const auto& [name, output] : outputs_) {
      if (!run.alive()) break;
      if (!output.of_oracle && baseline == nullptr) continue;
      const double epsilon = limits_of(output.dtype).epsilon * std::sqrt(output.of_reference);
      const double own = std::sqrt(output.of_error.at(run.variant()));
      const double yardstick =
          std::sqrt(output.of_oracle ? *output.of_oracle : output.of_error.at(baseline->variant()));
      const std::string_view whose = output.of_oracle ? "the oracle's in the same dtypes" : "the baseline's";
      // Over a few elements, one of two equally good kernels has that much less error about once in a million.
      const double by_chance = std::pow(1e6, 1 / output.elements) * std::max(yardstick, epsilon / 8);
      if (own <= kFewEpsilons * epsilon || own < std::max(kTimesYardstick * yardstick, by_chance)) continue;
      const double size = std::sqrt(output.of_reference);
      run.warn({WarningKind::large_error,
                fmt::format(
                    "`{}` is within tolerance, but its RMS error is {}: {:.2g} of the reference, against {:.2g}", name,
                    yardstick > 0 ? fmt::format("{:.0f} times {}", own / yardstick, whose)
                                  : fmt::format("far above {}", whose),
                    own / size, yardstick / size)});
      break;
    }
  }
}

}  // namespace ksweep
