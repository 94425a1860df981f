// The race, the search and the gate's rule, on heats whose times are made up by a seed.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "coordinator/inventory/planner.h"
#include "coordinator/strategy/gate.h"
#include "coordinator/strategy/next_work.h"
#include "coordinator/strategy/race.h"

namespace ksweep {
namespace {

// A launch's microseconds in a heat; 0 if it is wrong there.
using Times = std::function<double(std::int64_t a, std::int64_t b, const CaseHeat&)>;

Case plan_case(const std::string& tune) {
  const TempDir folder(fs::temp_directory_path());
  write_file(folder.path() / "k.cpp", "");
  write_file(folder.path() / "inventory.yaml", "{model: m, specs: [spec.yaml], params: {a: 0, b: 0}}");
  write_file(
      folder.path() / "spec.yaml",
      "- {kernel: k, source: k.cpp, launch: {args: [{name: a, dtype: i32}, {name: b, dtype: i32}]}" + tune + "}");
  Bundle bundle;
  Case planned;
  plan_cases({{folder.path() / "inventory.yaml"}}, bundle, [&](Case made) { planned = std::move(made); });
  return planned;
}

Executable executable_of(const Variant& variant) {
  return {.steps = {{.launch = variant.steps[0].launch, .object = sha256("object")}}};
}

HeatEvidence run(const HeatJob& job, const CaseHeat& heat, const Times& times, double noise, std::mt19937_64& random) {
  HeatEvidence evidence;
  Series series{.has_baseline = true, .samples = 1};
  std::vector<double> microseconds;
  for (const HeatVariant& variant : job.variants) {
    const auto& args = variant.executable.steps[0].launch.args;
    microseconds.push_back(times(as_integer(args[0].value), as_integer(args[1].value), heat));
    evidence.variants.push_back({variant});
    if (microseconds.back() == 0) evidence.variants.back().failure = {Status::wrong_output};
    if (microseconds.back() > 0) series.variants.push_back(microseconds.size() - 1);
  }
  std::lognormal_distribution<double> error(0, noise);
  do {
    for (const Turn& turn : turns_of_round(series, series.rounds))
      series.visits.push_back(
          {series.rounds, turn.variant, turn.control, 1, {microseconds[turn.variant] * error(random)}});
  } while (!stop_after(series, ++series.rounds, job.timing, /*out_of_time=*/false));
  evidence.series.push_back(std::move(series));
  return evidence;
}

CaseRecord play(const Case& planned, const Times& times, double noise = 0.001, std::uint64_t seed = 0) {
  std::mt19937_64 random(seed);
  CaseRecord record{{{.executable = executable_of(planned.variants[0]), .steps = {{}}}}};
  for (;;) {
    const CaseResults results(planned, record);
    NextWork work = next_work(results, {});
    if (work.points.empty() && work.heats.empty()) return record;
    for (CaseHeat& heat : work.heats) heat.result = {.evidence = run(results.job_of(heat), heat, times, noise, random)};
    std::ranges::move(work.heats, std::back_inserter(record.heats));
    for (Point& point : work.points) {
      record.builds.push_back({.executable = executable_of(point.variant), .steps = {{}}});
      record.points.push_back(std::move(point));
    }
  }
}

double time_of_winner(const Case& planned, const CaseRecord& record, const Times& times) {
  const CaseResults results(planned, record);
  const auto& args = results.variant(winner_of(results).value()).steps[0].launch.args;
  return times(as_integer(args[0].value), as_integer(args[1].value), {});
}

TEST(Race, FindsTheBestThroughNoiseWithTheBaselineInEveryHeat) {
  const Case planned = plan_case(", tune: {space: {a: range(15), b: range(15)}}");
  const Times times = [](auto a, auto b, const CaseHeat&) { return 100.0 + 3 * std::abs(a - 9) + 3 * std::abs(b - 4); };
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const CaseRecord record = play(planned, times, 0.04, seed);
    EXPECT_EQ(time_of_winner(planned, record, times), 100) << seed;
    for (const CaseHeat& heat : record.heats) EXPECT_EQ(heat.members.at(0), planned.baseline);
    EXPECT_EQ(record.heats.back().members.size(), 2);
  }
}

TEST(Race, TellsTiesFromThoseThatAreSlower) {
  const Case planned = plan_case(", tune: {space: {a: [1, 2, 3, 4]}}");
  const CaseRecord record = play(planned, [](auto a, auto, const CaseHeat&) {
    return a == 0 ? 200 : a == 4 ? 106 : 100;
  });
  const CaseResults results(planned, record);
  std::vector<std::uint32_t> tied = tied_in_final(results, winner_of(results).value());
  tied.push_back(winner_of(results).value());
  std::ranges::sort(tied);
  EXPECT_EQ(tied, (std::vector<std::uint32_t>{1, 2, 3}));
}

TEST(Race, PrefersAPointThatIsNeverBehindToOneThatWinsAQuietFinalByAHair) {
  const Case planned = plan_case(", tune: {space: {a: 'range(1, 25)'}}");
  const CaseRecord record = play(planned, [](auto a, auto, const CaseHeat& heat) {
    if (a == 2) return heat.repeat == 1 ? 104.0 : 99.5;
    return a == 0 ? 200.0 : a == 1 ? 100.0 : 108.0;
  });
  const CaseResults results(planned, record);
  EXPECT_EQ(std::ranges::count(std::ranges::find(record.heats, Purpose::final, &CaseHeat::purpose)->members, 2), 1);
  EXPECT_EQ(winner_of(results), 1);
}

TEST(Race, ReplacesAWinnerThatFailsItsReplay) {
  const Case planned = plan_case(", tune: {space: {a: [1, 2]}}");
  const CaseRecord record = play(planned, [](auto a, auto, const CaseHeat& heat) {
    return a == 0 ? 900 : a == 1 && heat.purpose == Purpose::main ? 0 : 100 * a;
  });
  const CaseResults results(planned, record);
  EXPECT_EQ(winner_of(results), 2);
  EXPECT_EQ(results.failure(1).value().status, Status::wrong_output);
}

TEST(Search, ComesCloserThanItsSampleAndKeepsToWhere) {
  const Case planned = plan_case(", tune: {space: {a: range(2000), b: range(2000)}, where: a % 7 != 3, budget: 200}");
  const Times times = [](auto a, auto b, const CaseHeat&) { return 100.0 + std::abs(a - 1500) + std::abs(b - 300); };
  const CaseRecord record = play(planned, times);
  std::set<std::uint64_t> numbers;
  for (const Point& point : record.points) {
    numbers.insert(point.number);
    EXPECT_NE(as_integer(point.variant.steps[0].launch.args[0].value) % 7, 3);
  }
  EXPECT_EQ(numbers.size(), 200);
  EXPECT_LT(time_of_winner(planned, record, times), 115);
}

TEST(Gate, CallsARegressionOnlyWhatIsSlowerTwice) {
  Case planned = plan_case("");
  planned.is_gated = true;
  Previous& previous = planned.variants[0].previous.emplace(Previous{Status::ok, executable_of(planned.variants[0])});
  previous.executable->steps[0].launch.args[0].value = std::int64_t{1};
  const std::vector<std::pair<std::vector<double>, Verdict>> examples = {
      {{100}, Verdict::same}, {{80}, Verdict::faster}, {{110, 100}, Verdict::same}, {{110, 110}, Verdict::slower}};
  for (const auto& [in_each, verdict] : examples) {
    const CaseRecord record = play(planned, [&in_each = in_each](auto a, auto, const CaseHeat& heat) {
      return a == 1 ? 100 : in_each.at(heat.repeat);
    });
    EXPECT_EQ(record.heats.size(), in_each.size());
    EXPECT_EQ(regression_verdicts(CaseResults(planned, record), 0).at(0).comparison.verdict, verdict);
  }
}

}  // namespace
}  // namespace ksweep
