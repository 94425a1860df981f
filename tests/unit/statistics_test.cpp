#include "common/stats/statistics.h"

#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <utility>

namespace ksweep {
namespace {

using testing::Each;
using testing::HasSubstr;
using testing::Pair;
using Counts = std::map<std::pair<std::size_t, std::size_t>, std::size_t>;

TEST(BalancedOrder, BalancesPositionsAndNeighboursForAnyCount) {
  for (std::size_t count = 2; count <= 17; ++count) {
    Counts at_position;
    Counts directly_after;
    for (std::size_t round = 0; round < order_period(count); ++round) {
      const auto order = balanced_order(count, round);
      for (std::size_t i = 0; i < count; ++i) ++at_position[{order[i], i}];
      for (std::size_t i = 1; i < count; ++i) ++directly_after[{order[i - 1], order[i]}];
    }
    EXPECT_EQ(at_position.size(), count * count);
    EXPECT_EQ(directly_after.size(), count * (count - 1));
    EXPECT_THAT(at_position, Each(Pair(testing::_, order_period(count) / count)));
    EXPECT_THAT(directly_after, Each(Pair(testing::_, order_period(count) / count)));
  }
}

TEST(BalancedOrder, GivesThreeVariantsEachOfTheirSixOrders) {
  std::set<std::vector<std::uint32_t>> orders;
  for (std::size_t round = 0; round < 6; ++round) orders.insert(balanced_order(3, round));
  EXPECT_EQ(orders.size(), 6);
}

std::vector<double> ranks(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

TEST(MedianInterval, OfFixedRoundsIsTheSignTests) {
  EXPECT_EQ(median_interval(ranks(20), {.rounds = 20}), (Interval{4, 17}));
  EXPECT_EQ(median_interval(ranks(100), {.rounds = 100}), (Interval{37, 64}));
  EXPECT_EQ(median_interval(ranks(6), {.rounds = 6}), (Interval{1, 6}));
  EXPECT_EQ(confidence_of({.rounds = 6}), 0.96875);
  EXPECT_EQ(median_interval(ranks(5), {.rounds = 5}), std::nullopt);
}

// Exact, by following the distribution of how many values lie below the true median.
TEST(MedianInterval, MissesAtAnyOfAThousandLooksNoMoreOftenThanStated) {
  std::vector<double> never_missed = {1};
  for (std::size_t count = 1; count <= 1000; ++count) {
    std::vector<double> next(count + 1);
    for (std::size_t below = 0; below < count; ++below) {
      next[below] += never_missed[below] / 2;
      next[below + 1] += never_missed[below] / 2;
    }
    const auto interval = median_interval(ranks(count), {});
    EXPECT_EQ(interval.has_value(), count >= 10);
    for (std::size_t below = 0; interval && below <= count; ++below) {
      const double true_median = static_cast<double>(below) + 0.5;
      if (true_median < interval->low || true_median > interval->high) next[below] = 0;
    }
    never_missed = next;
  }
  EXPECT_GE(std::reduce(never_missed.begin(), never_missed.end()), confidence_of({}));
}

Comparison compared(double ratio, double spread, double noise_floor) {
  std::vector<double> candidate(20);
  for (std::size_t i = 0; i < candidate.size(); ++i) candidate[i] = ratio + (i % 2 == 0 ? spread : -spread);
  return compare(candidate, std::vector<double>(20, 1), noise_floor, {});
}

TEST(Verdict, NeedsAnIntervalClearOfOneAndAnEffectThatMatters) {
  EXPECT_EQ(compared(1.10, 0.01, 0.005).verdict, Verdict::slower);
  EXPECT_EQ(compared(0.90, 0.01, 0.005).verdict, Verdict::faster);
  EXPECT_EQ(compared(1.01, 0.001, 0.005).verdict, Verdict::same);
  EXPECT_EQ(compared(1.015, 0.01, 0.005).verdict, Verdict::unsure);
  EXPECT_THAT(compared(0.90, 0.11, 0.005).reason, HasSubstr("too wide"));
}

TEST(Verdict, IsWithheldWhereTheBaselineDiffersFromItselfAsMuch) {
  EXPECT_EQ(compared(0.95, 0.01, 0.06).verdict, Verdict::unsure);
  EXPECT_THAT(compared(0.95, 0.01, 0.06).reason, HasSubstr("noisy host"));
  EXPECT_EQ(compared(0.50, 0.01, 0.06).verdict, Verdict::faster);
}

TEST(Verdict, IsWithheldWhereOnlyOneTwinShowsTheEffect) {
  std::vector<double> candidate(10);
  for (std::size_t i = 0; i < candidate.size(); ++i)
    candidate[i] = replica_of_round(i) == Replica::first ? 1.08 : 1.001;
  const Comparison comparison = compare(candidate, std::vector<double>(10, 1), 0.005, {});
  EXPECT_EQ(comparison.verdict, Verdict::unsure);
  EXPECT_EQ(comparison.reason, "the ratio is 1.080 in one pair of processes and 1.001 in another");
}

// Races two variants as a runner would. `cost` gives the time of a visit, which is the nth of the series.
Verdict race(const std::function<double(std::uint32_t variant, Replica replica, std::size_t nth)>& cost) {
  const Timing timing;
  Series series{.variants = {0, 1}, .has_baseline = true};
  for (; !stop_after(series, series.rounds, timing, /*out_of_time=*/false); ++series.rounds) {
    for (const Turn& turn : turns_of_round(series, series.rounds)) {
      const double time = cost(turn.variant, replica_of_round(series.rounds), series.visits.size());
      series.visits.push_back({series.rounds, turn.variant, turn.control, 1, {time}});
    }
  }
  const RoundTable table(series, series.rounds);
  return compare(table.of(1), table.of(0), table.noise_floor(timing), timing).verdict;
}

std::map<Verdict, int> verdicts_of_500_races(double ratio, double noise) {
  std::mt19937_64 random(1);
  std::cauchy_distribution<double> heavy_tailed(0, noise);
  std::map<Verdict, int> verdicts;
  for (int i = 0; i < 500; ++i) {
    ++verdicts[race([&](std::uint32_t variant, Replica, std::size_t) {
      return (variant == 1 ? ratio : 1) * (1 + std::fabs(heavy_tailed(random)));
    })];
  }
  return verdicts;
}

TEST(Stopping, KeepsItsErrorRateUnderHeavyTailedNoise) {
  for (const double noise : {0.01, 0.3}) {
    auto verdicts = verdicts_of_500_races(1, noise);
    EXPECT_LE(verdicts[Verdict::faster] + verdicts[Verdict::slower], 5) << noise;
  }
}

TEST(Stopping, FindsAPlantedSlowdown) { EXPECT_GE(verdicts_of_500_races(1.05, 0.01)[Verdict::slower], 490); }

TEST(Stopping, TakesNeitherDriftNorPositionForADifference) {
  EXPECT_EQ(race([](std::uint32_t, Replica, std::size_t nth) { return std::pow(1.1, nth); }), Verdict::unsure);
  EXPECT_EQ(race([](std::uint32_t, Replica, std::size_t nth) { return nth % 3 == 0 ? 1.5 : 1.0; }), Verdict::unsure);
}

TEST(Replicas, OfTwoVariantsAndTheControlAllRestEquallyLong) {
  const Series series{.variants = {0, 1}, .has_baseline = true};
  std::map<std::tuple<std::uint32_t, bool, Replica>, std::size_t> last_visits;
  for (std::size_t round = 0, visit = 0; round < 12; ++round) {
    for (const Turn& turn : turns_of_round(series, round)) {
      const auto [last, is_new] =
          last_visits.try_emplace({turn.variant, turn.control, replica_of_round(round)}, ++visit);
      EXPECT_EQ(visit - std::exchange(last->second, visit), is_new ? 0 : 6);
    }
  }
}

TEST(Stopping, DoesNotTakeTheBiasOfOneInstanceForADifference) {
  for (const std::uint32_t biased : {0, 1}) {
    for (const Replica biased_replica : {Replica::first, Replica::second}) {
      for (const double offset : {0.999, 1.001}) {
        const auto cost = [&](std::uint32_t variant, Replica replica, std::size_t) {
          return (variant == 1 ? offset : 1) * (variant == biased && replica == biased_replica ? 1.08 : 1);
        };
        EXPECT_EQ(race(cost), Verdict::unsure) << biased << " " << offset;
      }
    }
  }
}

}  // namespace
}  // namespace ksweep
