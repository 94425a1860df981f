// From samples to verdicts. The runner uses it to decide when to stop, the report for its figures, and the audit to
// check both. docs/timing.md explains the method; a change of it needs a new version, with the old one kept for audits.
#pragma once

#include "common/model/job.h"
#include "common/stats/new_inputs.h"

namespace ksweep {

constexpr std::uint32_t kStatisticsVersion = 1;

double median(std::vector<double> values);
double geometric_mean(std::span<const double> values);

// The order of `count` variants in a round: the rows of a Williams design, each followed by its reverse. After any
// even number of rounds each variant has preceded each other as often as it has followed it; after a period it has
// also held each position, and directly followed each other variant, equally often.
std::vector<std::uint32_t> balanced_order(std::size_t count, std::size_t round);
std::size_t order_period(std::size_t count);

struct Turn {
  std::uint32_t variant = 0;
  bool control = false;
  bool operator==(const Turn&) const = default;
};
// A round of a series: the balanced order, with the control first and last by turns.
std::vector<Turn> turns_of_round(const Series& series, std::size_t round);

// An instance of a kernel can keep a bias for as long as it lives, so each variant has two, which take the rounds by
// turns. The control has two of its own: an instance that ran more often than the others would be better trained.
enum class Replica : std::uint8_t { first, second };
Replica replica_of_round(std::size_t round);

// The confidence of a series' intervals: 99%, unless a fixed number of rounds is too small to reach it.
double confidence_of(const Timing& timing);
// The most rounds that a series of that many variants may take.
std::uint32_t round_cap(const Timing& timing, std::size_t variants);

struct Interval {
  double low = 0;
  double high = 0;

  bool operator==(const Interval&) const = default;
};

// A distribution-free confidence interval for the median, from order statistics; nothing if there are too few values.
// Where the rounds are not fixed it holds at all sample sizes at once, so looking after every round costs no validity.
std::optional<Interval> median_interval(std::vector<double> values, const Timing& timing);

// Ratios of candidate to baseline, formed within each round.
struct Ratios {
  std::vector<double> rounds;
  double median = 1;
  double minimum = 1;
  double maximum = 1;
  std::size_t wins = 0;
};
Ratios paired_ratios(std::span<const double> candidate, std::span<const double> baseline);

// One candidate over its cases.
struct Tally {
  std::size_t better_medians = 0;
  std::size_t all_rounds_better = 0;
  std::size_t all_rounds_worse = 0;
  std::vector<double> medians;

  void add(const Ratios& ratios);
};

KSWEEP_ENUM(Verdict, faster, slower, same, identical, unsure)

struct Comparison {
  Ratios ratios;
  std::optional<Interval> interval;
  Verdict verdict = Verdict::unsure;
  std::string reason;  // for `unsure`, and for a verdict that new inputs gave or could not confirm
  std::optional<OnNewInputs> new_inputs;
};

// `noise_floor` is that of the same rounds.
Comparison compare(std::span<const double> candidate, std::span<const double> baseline,
                   std::optional<double> noise_floor, const Timing& timing);

// The value of each visit of a series, by variant and round.
class RoundTable {
 public:
  // Of the first `rounds` rounds, which must be complete.
  RoundTable(const Series& series, std::size_t rounds);

  std::span<const double> of(std::uint32_t variant) const { return variants_.at(variant); }
  // How far from 1 the interval reaches when the first variant is compared with the control.
  std::optional<double> noise_floor(const Timing& timing) const;

 private:
  std::uint32_t doubled_;
  std::vector<std::vector<double>> variants_;
  std::vector<double> control_;
};

// Of a variant with its Series::baseline_of(). A verdict that its calls on new inputs contradict is withdrawn.
Comparison compare_with_baseline(const Series& series, const RoundTable& table, std::uint32_t variant,
                                 const Timing& timing);
// Whether the heat must time that variant on new inputs, once the series has all its rounds.
bool needs_new_inputs(const HeatJob& job, const Series& series, const RoundTable& table, std::uint32_t variant);

// Why a series ends after that many rounds, if it does.
std::optional<Stop> stop_after(const Series& series, std::size_t rounds, const Timing& timing, bool out_of_time);

}  // namespace ksweep
