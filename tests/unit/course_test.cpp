// The race, the search and the gate's rule, on heats whose times are made up by a seed.
#include "coordinator/course/course.h"

#include <gtest/gtest.h>

#include <random>

#include "coordinator/course/gate.h"
#include "coordinator/course/race.h"
#include "coordinator/inventory/planner.h"
#include "coordinator/inventory/space.h"

namespace ksweep {
namespace {

// A launch's microseconds in a bout; 0 if it is wrong there.
using Times = std::function<double(std::int64_t a, std::int64_t b, const Bout&)>;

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

HeatEvidence run(const HeatJob& job, const Bout& bout, const Times& times, double noise, std::mt19937_64& random) {
  HeatEvidence heat;
  Series series{.has_baseline = true, .samples = 1};
  std::vector<double> microseconds;
  for (const Entrant& entrant : job.entrants) {
    const auto& args = entrant.descriptor.launch.args;
    microseconds.push_back(times(as_integer(args[0].value), as_integer(args[1].value), bout));
    heat.entrants.push_back({entrant});
    if (microseconds.back() == 0) heat.entrants.back().failure = {Status::wrong_output};
    if (microseconds.back() > 0) series.entrants.push_back(microseconds.size() - 1);
  }
  std::lognormal_distribution<double> error(0, noise);
  do {
    for (const Turn& turn : turns_of_round(series, series.rounds))
      series.visits.push_back(
          {series.rounds, turn.entrant, turn.control, 1, {microseconds[turn.entrant] * error(random)}});
  } while (!stop_after(series, ++series.rounds, job.timing, /*out_of_time=*/false));
  heat.series.push_back(std::move(series));
  return heat;
}

CaseRecord play(const Case& planned, const Times& times, double noise = 0.001, std::uint64_t seed = 0) {
  std::mt19937_64 random(seed);
  CaseRecord record{{{.descriptor = Descriptor{.launch = planned.variants[0].launch}}}};
  for (;;) {
    const Standing standing(planned, record);
    Step step = next_step(standing, {});
    if (step.points.empty() && step.bouts.empty()) return record;
    for (Bout& bout : step.bouts) bout.ran = {.evidence = run(standing.heat_of(bout), bout, times, noise, random)};
    std::ranges::move(step.bouts, std::back_inserter(record.bouts));
    for (Point& point : step.points) {
      record.builds.push_back({.descriptor = Descriptor{.launch = point.variant.launch}});
      record.points.push_back(std::move(point));
    }
  }
}

double time_of_winner(const Case& planned, const CaseRecord& record, const Times& times) {
  const Standing standing(planned, record);
  const auto& args = standing.variant(winner_of(standing).value()).launch.args;
  return times(as_integer(args[0].value), as_integer(args[1].value), {});
}

TEST(Race, FindsTheBestThroughNoiseWithTheBaselineInEveryHeat) {
  const Case planned = plan_case(", tune: {space: {a: range(15), b: range(15)}}");
  const Times times = [](auto a, auto b, const Bout&) { return 100.0 + 3 * std::abs(a - 9) + 3 * std::abs(b - 4); };
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const CaseRecord record = play(planned, times, 0.04, seed);
    EXPECT_EQ(time_of_winner(planned, record, times), 100) << seed;
    for (const Bout& bout : record.bouts) EXPECT_EQ(bout.members.at(0), planned.baseline);
    EXPECT_EQ(record.bouts.back().members.size(), 2);
  }
}

TEST(Race, TellsTiesFromThoseThatAreSlower) {
  const Case planned = plan_case(", tune: {space: {a: [1, 2, 3, 4]}}");
  const CaseRecord record = play(planned, [](auto a, auto, const Bout&) { return a == 0 ? 200 : a == 4 ? 106 : 100; });
  const Standing standing(planned, record);
  std::vector<std::uint32_t> tied = tied_in_final(standing, winner_of(standing).value());
  tied.push_back(winner_of(standing).value());
  std::ranges::sort(tied);
  EXPECT_EQ(tied, (std::vector<std::uint32_t>{1, 2, 3}));
}

TEST(Race, PrefersAPointThatIsNeverBehindToOneThatWinsAQuietFinalByAHair) {
  const Case planned = plan_case(", tune: {space: {a: 'range(1, 25)'}}");
  const CaseRecord record = play(planned, [](auto a, auto, const Bout& bout) {
    if (a == 2) return bout.repeat == 1 ? 104.0 : 99.5;
    return a == 0 ? 200.0 : a == 1 ? 100.0 : 108.0;
  });
  const Standing standing(planned, record);
  EXPECT_EQ(std::ranges::count(std::ranges::find(record.bouts, Purpose::final, &Bout::purpose)->members, 2), 1);
  EXPECT_EQ(winner_of(standing), 1);
}

TEST(Race, ReplacesAWinnerThatFailsItsReplay) {
  const Case planned = plan_case(", tune: {space: {a: [1, 2]}}");
  const CaseRecord record = play(planned, [](auto a, auto, const Bout& bout) {
    return a == 0 ? 900 : a == 1 && bout.purpose == Purpose::main ? 0 : 100 * a;
  });
  const Standing standing(planned, record);
  EXPECT_EQ(winner_of(standing), 2);
  EXPECT_EQ(standing.failure(1).value().status, Status::wrong_output);
}

TEST(Search, ComesCloserThanItsSampleAndKeepsToWhere) {
  const Case planned = plan_case(", tune: {space: {a: range(2000), b: range(2000)}, where: a % 7 != 3, budget: 200}");
  const Times times = [](auto a, auto b, const Bout&) { return 100.0 + std::abs(a - 1500) + std::abs(b - 300); };
  const CaseRecord record = play(planned, times);
  std::set<std::uint64_t> numbers;
  for (const Point& point : record.points) {
    numbers.insert(point.number);
    EXPECT_NE(as_integer(point.variant.launch.args[0].value) % 7, 3);
  }
  EXPECT_EQ(numbers.size(), 200);
  EXPECT_LT(time_of_winner(planned, record, times), 115);
}

TEST(Gate, CallsARegressionOnlyWhatIsSlowerTwice) {
  Case planned = plan_case("");
  planned.is_gated = true;
  Previous& previous =
      planned.variants[0].previous.emplace(Previous{Status::ok, Descriptor{.launch = planned.variants[0].launch}});
  previous.descriptor->launch.args[0].value = std::int64_t{1};
  const std::vector<std::pair<std::vector<double>, Verdict>> courses = {
      {{100}, Verdict::same}, {{80}, Verdict::faster}, {{110, 100}, Verdict::same}, {{110, 110}, Verdict::slower}};
  for (const auto& [in_each, verdict] : courses) {
    const CaseRecord record = play(planned, [&in_each = in_each](auto a, auto, const Bout& bout) {
      return a == 1 ? 100 : in_each.at(bout.repeat);
    });
    EXPECT_EQ(record.bouts.size(), in_each.size());
    EXPECT_EQ(judgements(Standing(planned, record), 0).at(0).comparison.verdict, verdict);
  }
}

}  // namespace
}  // namespace ksweep
