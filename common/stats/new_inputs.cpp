#include "common/stats/new_inputs.h"

#include <algorithm>
#include <cmath>

#include "common/stats/statistics.h"

namespace ksweep {
namespace {

constexpr double kClockUs = 0.01;
constexpr std::size_t kClearPairs = 12;  // if all of them show a shortcut

using Visits = std::vector<NewInputsVisit>;

// The highest ratio on new inputs that agrees with a ratio of batches. It is a quarter more, and more for a large gain:
// a call on new inputs costs both kernels some mispredicted branches, which weigh more with the faster one.
double most_for(double ratio, std::optional<double> gain) {
  constexpr double kLeastMargin = 0.05;
  const double most = std::max({1.25 * ratio, std::pow(ratio, 0.6), ratio + kLeastMargin});
  return gain ? std::min(most, ratio + 0.6 * *gain) : most;
}

template <class Figure>
double median_of(const Visits& visits, Figure figure) {
  std::vector<double> values;
  std::ranges::transform(visits, std::back_inserter(values), figure);
  return median(std::move(values));
}

// What a single call costs beyond a call in a batch: the clock, the launch, and caches that the overwriting disturbed.
double single_call_cost(const Visits& visits) {
  return std::max(0.0, median_of(visits, [](const NewInputsVisit& one) { return one.repeated_us - one.batch_us; }));
}

// The calls on new inputs without that cost. A cost far beyond the other kernel's is work that the batches skipped.
std::vector<double> net_times(const Visits& own, const Visits& other) {
  const double cost =
      std::min(single_call_cost(own), single_call_cost(other) + median_of(own, &NewInputsVisit::batch_us));
  std::vector<double> times;
  times.reserve(own.size());
  for (const NewInputsVisit& visit : own) times.push_back(std::max(visit.new_us - cost, kClockUs / 10));
  return times;
}

}  // namespace

std::optional<OnNewInputs> on_new_inputs(const Series& series, std::uint32_t variant, double min_effect,
                                         std::optional<double> gain) {
  Visits candidate;
  Visits baseline;
  for (const NewInputsVisit& visit : series.new_inputs) {
    if (visit.variant != variant) continue;
    const auto partner = std::ranges::find_if(series.new_inputs, [&](const NewInputsVisit& other) {
      return other.round == visit.round && other.variant == series.baseline_of(variant);
    });
    if (partner == series.new_inputs.end()) continue;
    candidate.push_back(visit);
    baseline.push_back(*partner);
  }
  if (candidate.size() < kFewestNewInputsPairs) return std::nullopt;

  const std::vector<double> own = net_times(candidate, baseline);
  const std::vector<double> other = net_times(baseline, candidate);
  const double slack_us = kClockUs + std::min(single_call_cost(candidate), single_call_cost(baseline)) / 4;
  std::size_t worse = 0;
  std::size_t better = 0;
  std::size_t slower = 0;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const double ratio = candidate[i].batch_us / baseline[i].batch_us;
    worse += own[i] > most_for(ratio, gain) * other[i] + slack_us ? 1 : 0;
    better += other[i] > most_for(1 / ratio, std::nullopt) * own[i] + slack_us ? 1 : 0;
    slower += own[i] > (1 + min_effect) * other[i] + slack_us ? 1 : 0;
  }
  const auto are_most = [&](std::size_t count) { return 4 * count >= 3 * own.size(); };
  // A gain has to show in half of the pairs. Any other result stands unless most pairs speak against it.
  const bool has_shortcut = gain ? 2 * worse > own.size() : are_most(worse);
  const bool is_in_doubt = gain ? 4 * worse + 2 > own.size() : 2 * std::max(worse, better) >= own.size();
  return OnNewInputs{.pairs = own.size(),
                     .ratio = paired_ratios(own, other).median,
                     .shortcut = has_shortcut       ? Shortcut::candidate
                                 : are_most(better) ? Shortcut::baseline
                                                    : Shortcut::none,
                     .is_suspect = is_in_doubt && (own.size() < kClearPairs || std::max(worse, better) < own.size()),
                     .is_slower = are_most(slower)};
}

}  // namespace ksweep
