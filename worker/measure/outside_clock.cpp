#include "worker/measure/outside_clock.h"

#include <algorithm>

namespace ksweep {
namespace {

// A variant's quietest visit is held against twice the baseline's usual one, so that noise does not accuse it.
double excess_us(const std::vector<double>& own, double of_baseline) {
  constexpr double kSlackUs = 50;
  return std::ranges::min(own) - 2 * std::max(of_baseline, 0.0) - kSlackUs;
}

// Python makes each call's arguments outside the timed span, so the overhead grows with the calls.
std::optional<double> overhead_us(VariantRun& baseline, Batches batches, double call_us) {
  constexpr double kMostUs = 100'000;
  const auto wanted = static_cast<double>(batches.calls);
  batches.calls = static_cast<std::uint64_t>(std::clamp(kMostUs / call_us / batches.samples, 1.0, wanted));
  std::vector<double> found;
  while (found.size() < 3) {
    if (!baseline.run_unchecked(batches, call_us * (batches.samples + 1) * wanted / 1e6)) return std::nullopt;
    found.push_back(baseline.unreported_us() * wanted / static_cast<double>(batches.calls));
  }
  return median(found);
}

}  // namespace

void OutsideClock::check(VariantRun& run, VariantRun& baseline, const Batches& batches, const Series& series) {
  constexpr double kMostOfGain = 0.25;
  if (run.runs_in_python() != baseline.runs_in_python()) return;
  const RoundTable table(series, series.rounds);
  const auto median_of = [&](const VariantRun& of) {
    return median({table.of(of.variant()).begin(), table.of(of.variant()).end()});
  };
  const double gain_us = median_of(baseline) - median_of(run);
  const auto calls = static_cast<double>(batches.calls * batches.samples);
  const auto times = [&](Kind kind, const VariantRun& of) { return unreported_us_[{kind, of.variant()}]; };
  if (gain_us <= 0) return;

  const double usual_us = median(times(Kind::round, baseline));
  const double own_round_us = median(times(Kind::round, run));
  double hidden_us = excess_us(times(Kind::round, run), usual_us) / calls;
  if (hidden_us > kMostOfGain * gain_us) {
    const auto same_calls = overhead_us(baseline, batches, median_of(baseline));
    if (!same_calls) return;
    hidden_us = excess_us(times(Kind::round, run), std::max(usual_us, *same_calls)) / calls;
  }
  // One that remembers its answer need hide only the one call on new inputs.
  if (const auto own = times(Kind::new_inputs, run); hidden_us <= kMostOfGain * gain_us && !own.empty())
    hidden_us = excess_us(own, median(times(Kind::new_inputs, baseline)) + std::max(own_round_us - usual_us, 0.0));
  if (hidden_us <= kMostOfGain * gain_us) return;
  run.fail(Status::wrong_output,
           fmt::format("its times are false: it reports {:.3g} us for a call, and a clock outside its process sees at "
                       "least {:.3g} us more. It has changed the timer, or works after it returns",
                       median_of(run), hidden_us));
}

}  // namespace ksweep
