#include "worker/measure/outside_clock.h"

#include <algorithm>
#include <cmath>

namespace ksweep {
namespace {

constexpr double kSlackUs = 50;
constexpr double kMostOfGain = 0.25;

// The time for each call that the variant does not report, beyond what the baseline leaves out of the same long visit.
// The variant's quietest visit is held against the baseline's noisiest, so that noise does not accuse it.
double hidden_in_long_visits(VariantRun& run, VariantRun& baseline, Batches batches, double baseline_us) {
  constexpr double kVisitUs = 30'000;
  constexpr double kMostCalls = 2000;
  const double calls = std::clamp(std::round(kVisitUs / baseline_us), 1.0, kMostCalls);
  // A graph has been captured for the batch as it is, and a kernel with state may need its restores.
  if (!is_by_events(batches.mode) && batches.calls > 1 && !run.has_state()) batches.calls = std::llround(calls);
  batches.calls = std::min<std::uint64_t>(batches.calls, std::llround(calls));
  batches.samples = static_cast<std::uint32_t>(calls / static_cast<double>(batches.calls));
  batches.warmup_ms = 0;
  double own_us = HUGE_VAL;
  double allowed_us = 0;
  for (int turn = 0; turn < 3; ++turn) {
    if (!baseline.run_unchecked(batches, 1) || !run.run_unchecked(batches, 1)) return 0;
    own_us = std::min(own_us, run.unreported_us());
    allowed_us = std::max(allowed_us, 1.25 * baseline.unreported_us());
  }
  return (own_us - allowed_us - kSlackUs) / static_cast<double>(batches.calls * batches.samples);
}

}  // namespace

void OutsideClock::check(VariantRun& run, VariantRun& baseline, const Batches& batches, const Series& series,
                         const Timing& timing) {
  const RoundTable table(series, series.rounds);
  // A time is exported also where its verdict is not clear.
  constexpr double kLargeGain = 0.8;
  const Comparison comparison = compare_with_baseline(series, table, run.variant(), timing);
  if (run.runs_in_python() != baseline.runs_in_python() ||
      (comparison.verdict != Verdict::faster && comparison.ratios.median > kLargeGain))
    return;
  const auto median_of = [&](const VariantRun& of) {
    return median({table.of(of.variant()).begin(), table.of(of.variant()).end()});
  };
  const double most_us = kMostOfGain * (median_of(baseline) - median_of(run));
  const auto times = [&](Kind kind, const VariantRun& of) { return unreported_us_[{kind, of.variant()}]; };
  double hidden_us = hidden_in_long_visits(run, baseline, batches, median_of(baseline));
  // One that remembers its answer need hide only the one call on new inputs.
  if (const auto own = times(Kind::new_inputs, run); hidden_us <= most_us && !own.empty()) {
    const double more_in_rounds_us = median(times(Kind::round, run)) - median(times(Kind::round, baseline));
    const double usual_us = median(times(Kind::new_inputs, baseline)) + std::max(more_in_rounds_us, 0.0);
    hidden_us = std::ranges::min(own) - 2 * std::max(usual_us, 0.0) - kSlackUs;
  }
  if (hidden_us <= std::max(most_us, 0.0) || !run.alive()) return;
  run.fail(Status::wrong_output,
           fmt::format("its times are false: it reports {:.3g} us for a call, and a clock outside its process sees at "
                       "least {:.3g} us more. It has changed the timer, or works after it returns",
                       median_of(run), hidden_us));
}

}  // namespace ksweep
