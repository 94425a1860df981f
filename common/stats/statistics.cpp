#include "common/stats/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ksweep {
namespace {

constexpr double kConfidence = 0.99;
constexpr double kLeastConfidence = 0.95;
// The fewest rounds for which the open-ended interval exists.
constexpr std::size_t kFewestRounds = 10;

// The log of the likelihood ratio of `below` values out of `count` falling below a point, between a Beta(1/2, 1/2)
// mixture of coins and a fair one. At the true median the ratio is a martingale that starts at 1, so by Ville's
// inequality it ever reaches 1/alpha with probability at most alpha.
double log_mixture_ratio(double below, double count) {
  return count * std::numbers::ln2 + std::lgamma(below + 0.5) + std::lgamma(count - below + 0.5) -
         std::lgamma(count + 1) - std::log(std::numbers::pi);
}

// The interval runs from the value of this rank, counted from 1, to its mirror image. 0 if there is none.
std::size_t interval_rank(std::size_t count, const Timing& timing) {
  const double alpha = 1 - confidence_of(timing);
  const auto n = static_cast<double>(count);
  double tail = 0;
  double term = std::exp2(-n);
  std::size_t rank = 0;
  for (; 2 * rank + 1 < count; ++rank) {
    const auto below = static_cast<double>(rank);
    tail += term;
    term *= (n - below) / (below + 1);
    if (timing.rounds > 0 ? 2 * tail > alpha : log_mixture_ratio(below, n) < -std::log(alpha)) break;
  }
  return rank;
}

// The median ratio in the rounds of each replica. Both must have had a round.
std::array<double, 2> medians_of_replicas(std::span<const double> ratios) {
  std::array<std::vector<double>, 2> of_replica;
  for (std::size_t round = 0; round < ratios.size(); ++round)
    of_replica[static_cast<std::size_t>(replica_of_round(round))].push_back(ratios[round]);
  return {median(of_replica[0]), median(of_replica[1])};
}

std::string percent(double fraction) { return fmt::format("{:.1f}%", 100 * fraction); }

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values.at((values.size() - 1) / 2) + values.at(values.size() / 2)) / 2;
}

double geometric_mean(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += std::log(value);
  return std::exp(sum / static_cast<double>(values.size()));
}

std::size_t order_period(std::size_t count) { return count % 2 == 0 ? count : 2 * count; }

std::vector<std::uint32_t> balanced_order(std::size_t count, std::size_t round) {
  const std::size_t row = round % order_period(count) / 2;
  std::vector<std::uint32_t> order(count);
  for (std::size_t i = 0; i < count; ++i) order[i] = (row + (i % 2 == 1 ? (i + 1) / 2 : count - i / 2)) % count;
  if (round % 2 == 1) std::ranges::reverse(order);
  return order;
}

std::vector<Turn> turns_of_round(const Series& series, std::size_t round) {
  std::vector<Turn> turns;
  for (const std::uint32_t i : balanced_order(series.variants.size(), round))
    turns.push_back({series.variants[i], false});
  turns.insert(round % 2 == 0 ? turns.begin() : turns.end(), Turn{series.variants[0], true});
  return turns;
}

Replica replica_of_round(std::size_t round) { return round % 2 == 0 ? Replica::first : Replica::second; }

double confidence_of(const Timing& timing) {
  if (timing.rounds == 0) return kConfidence;
  const double of_the_range = 1 - std::exp2(1.0 - timing.rounds);
  return of_the_range >= kLeastConfidence ? std::min(of_the_range, kConfidence) : kConfidence;
}

std::uint32_t round_cap(const Timing& timing, std::size_t variants) {
  if (timing.rounds > 0) return timing.rounds;
  const std::size_t period = order_period(variants);
  return (std::max<std::size_t>(timing.max_rounds, kFewestRounds) + period - 1) / period * period;
}

std::optional<Interval> median_interval(std::vector<double> values, const Timing& timing) {
  const std::size_t rank = interval_rank(values.size(), timing);
  if (rank == 0) return std::nullopt;
  std::ranges::sort(values);
  return Interval{values[rank - 1], values[values.size() - rank]};
}

Ratios paired_ratios(std::span<const double> candidate, std::span<const double> baseline) {
  Ratios ratios;
  for (std::size_t i = 0; i < std::min(candidate.size(), baseline.size()); ++i) {
    ratios.rounds.push_back(candidate[i] / baseline[i]);
  }
  if (ratios.rounds.empty()) return ratios;
  ratios.median = median(ratios.rounds);
  ratios.minimum = std::ranges::min(ratios.rounds);
  ratios.maximum = std::ranges::max(ratios.rounds);
  ratios.wins = std::ranges::count_if(ratios.rounds, [](double ratio) { return ratio < 1; });
  return ratios;
}

void Tally::add(const Ratios& ratios) {
  better_medians += ratios.median < 1 ? 1 : 0;
  all_rounds_better += ratios.maximum < 1 ? 1 : 0;
  all_rounds_worse += ratios.minimum > 1 ? 1 : 0;
  medians.push_back(ratios.median);
}

Comparison compare(std::span<const double> candidate, std::span<const double> baseline,
                   std::optional<double> noise_floor, const Timing& timing) {
  Comparison result{.ratios = paired_ratios(candidate, baseline)};
  result.interval = median_interval(result.ratios.rounds, timing);
  if (!result.interval || !noise_floor) {
    result.reason =
        fmt::format("{} rounds are too few for an interval; 6 fixed rounds are the least", candidate.size());
    return result;
  }
  const auto [low, high] = *result.interval;
  const double effect = std::fabs(result.ratios.median - 1);
  const double threshold = std::max(timing.min_effect, *noise_floor);
  const bool differs = (low > 1 || high < 1) && effect > threshold;
  const auto [one, other] = medians_of_replicas(result.ratios.rounds);
  const double shared_effect = low > 1 ? std::min(one, other) - 1 : 1 - std::max(one, other);
  if (differs && shared_effect > threshold) {
    result.verdict = low > 1 ? Verdict::slower : Verdict::faster;
  } else if (low >= 1 - timing.min_effect && high <= 1 + timing.min_effect) {
    result.verdict = Verdict::same;
  } else if (differs) {
    result.reason = fmt::format("the ratio is {:.3f} in one pair of processes and {:.3f} in another", one, other);
  } else if (*noise_floor > timing.min_effect) {
    result.reason = fmt::format("noisy host: the baseline differs from itself by up to {}, and the difference is {}",
                                percent(*noise_floor), percent(effect));
  } else {
    result.reason = fmt::format("after {} rounds the interval, {:.3f} to {:.3f}, is too wide to tell a change of {}",
                                candidate.size(), low, high, percent(timing.min_effect));
  }
  return result;
}

bool needs_new_inputs(const HeatJob& job, const Series& series, const RoundTable& table, std::uint32_t variant) {
  constexpr double kFarSlower = 1.25;  // so that a shortcut of the baseline's could show
  const Comparison found =
      compare(table.of(variant), table.of(series.baseline_of(variant)), table.noise_floor(job.timing), job.timing);
  return job.confirms_all || found.verdict == Verdict::faster ||
         (found.verdict == Verdict::slower && found.ratios.median > kFarSlower);
}

Comparison compare_with_baseline(const Series& series, const RoundTable& table, std::uint32_t variant,
                                 const Timing& timing) {
  Comparison comparison =
      compare(table.of(variant), table.of(series.baseline_of(variant)), table.noise_floor(timing), timing);
  const bool is_faster = comparison.verdict == Verdict::faster;
  const double ratio = comparison.ratios.median;
  comparison.new_inputs =
      on_new_inputs(series, variant, timing.min_effect, is_faster ? std::optional(1 - ratio) : std::nullopt);
  if (!comparison.new_inputs) return comparison;
  OnNewInputs& found = *comparison.new_inputs;
  // A shortcut that works against the verdict only makes it safer.
  if (found.shortcut == (comparison.verdict == Verdict::slower ? Shortcut::candidate : Shortcut::baseline))
    found.shortcut = Shortcut::none;
  if (found.shortcut != Shortcut::none) {
    comparison.verdict = Verdict::unsure;
    comparison.reason = fmt::format(
        "the ratio is {:.3f} on repeated inputs but {:.3f} on {}: the {} skips or remembers work, or its branches "
        "were learned",
        ratio, found.ratio, series.has_fixed_inputs ? "poisoned outputs" : "new inputs", name_of(found.shortcut));
  } else if (is_faster && series.has_fixed_inputs) {
    comparison.reason = "it could not be confirmed on new inputs, since the case has no random input";
  }
  return comparison;
}

RoundTable::RoundTable(const Series& series, std::size_t rounds)
    : doubled_(series.variants.at(0)), variants_(std::ranges::max(series.variants) + std::size_t{1}) {
  for (const Visit& visit : series.visits) {
    if (visit.round < rounds)
      (visit.control ? control_ : variants_.at(visit.variant)).push_back(median(visit.samples_us));
  }
}

std::optional<double> RoundTable::noise_floor(const Timing& timing) const {
  const auto interval = median_interval(paired_ratios(control_, of(doubled_)).rounds, timing);
  if (!interval) return std::nullopt;
  return std::max(1 - interval->low, interval->high - 1);
}

std::optional<Stop> stop_after(const Series& series, std::size_t rounds, const Timing& timing, bool out_of_time) {
  if (timing.rounds > 0) return rounds >= timing.rounds ? std::optional(Stop::fixed_rounds) : std::nullopt;
  if (rounds < kFewestRounds || rounds % 2 == 1) return std::nullopt;
  if (rounds % order_period(series.variants.size()) == 0) {
    const RoundTable table(series, rounds);
    const auto noise_floor = table.noise_floor(timing);
    const auto is_clear = [&](std::uint32_t variant) {
      return compare(table.of(variant), table.of(series.baseline_of(variant)), noise_floor, timing).verdict !=
             Verdict::unsure;
    };
    if (!series.has_baseline || std::all_of(series.variants.begin() + 1, series.variants.end(), is_clear))
      return Stop::clear;
  }
  if (rounds >= round_cap(timing, series.variants.size())) return Stop::round_cap;
  return out_of_time ? std::optional(Stop::time_cap) : std::nullopt;
}

}  // namespace ksweep
