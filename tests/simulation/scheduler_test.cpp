#include <gmock/gmock.h>

#include <algorithm>

#include "tests/simulation/simulation.h"

namespace ksweep {
namespace {

using Cases = std::vector<std::vector<std::vector<std::string>>>;

// Each has a variant that all share and one of its own.
Cases distinct_cases(int count) {
  Cases cases;
  for (int i = 0; i < count; ++i) cases.push_back({{"baseline"}, {std::to_string(i)}});
  return cases;
}

void expect_each_case_has_its_own_objects(const Simulation& simulation, const Cases& cases) {
  ASSERT_EQ(simulation.sweep().cases.size(), cases.size());
  for (const auto& [position, row] : simulation.sweep().cases) {
    EXPECT_EQ(row.first.failed, 0);
    const auto& evidence = std::get<HeatEvidence>(simulation.sweep().heats.at(row.second.heat).answer);
    EXPECT_EQ(evidence.entrants.at(1).entrant.descriptor.object, sha256(cases[position][1][0]));
  }
}

Failure build_failure(const Simulation& simulation, std::uint64_t position, std::size_t variant) {
  return simulation.sweep().cases.at(position).second.builds.at(variant).failure.value_or(Failure{Status::ok});
}

TEST(Scheduler, RecordsEachCaseOnceWhateverTheNetworkAndCrashesDo) {
  const Cases cases = distinct_cases(12);
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Simulation simulation(seed, {.loss = 0.2, .repetition = 0.2, .coordinator_crash = 0.01, .longest_delay = 6});
    for (const char* name : {"a", "b", "c"}) simulation.join(name);
    simulation.submit(cases);
    ASSERT_TRUE(simulation.run());
    expect_each_case_has_its_own_objects(simulation, cases);
  }
}

TEST(Scheduler, CompilesAKeyOnceAndRunsAnObjectOnce) {
  Simulation simulation(1);
  simulation.join("a");
  const Cases cases = {{{"x"}, {"y"}}, {{"x"}, {"y"}}, {{"x"}, {"y", "-harmless"}}};
  simulation.submit(cases);
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.started<CompileJob>(), 3);
  EXPECT_EQ(simulation.started<HeatJob>(), 1);

  simulation.submit(cases);
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.started<CompileJob>(), 3);
  EXPECT_EQ(simulation.started<HeatJob>(), 2) << "times are never reused from another sweep";
}

TEST(Scheduler, GivesTimingTheHostAndKeepsToItsSlots) {
  Simulation simulation(1);
  simulation.join("a", 3);
  std::size_t busiest = 0;
  simulation.on_start = [&](const SimulatedWorker& worker) {
    const bool timing = std::ranges::any_of(
        worker.leases, [](const auto& entry) { return std::holds_alternative<HeatJob>(entry.second.job); });
    EXPECT_TRUE(!timing || worker.leases.size() == 1);
    busiest = std::max(busiest, worker.leases.size());
  };
  simulation.submit(distinct_cases(20));
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(busiest, 3);
}

TEST(Scheduler, MovesASilentWorkersJobsAndIgnoresItsLateAnswers) {
  Simulation simulation(1);
  SimulatedWorker& frozen = simulation.join("a");
  simulation.join("b");
  const Cases cases = distinct_cases(40);
  simulation.submit(cases);
  while (simulation.started<CompileJob>() < 4 || frozen.leases.empty()) simulation.step();
  frozen.silent = true;
  ASSERT_FALSE(simulation.run(Dispatcher::kSilentTicks + 10));
  frozen.silent = false;
  ASSERT_TRUE(simulation.run());
  expect_each_case_has_its_own_objects(simulation, cases);
}

TEST(Scheduler, PinsOneToolchainForASweep) {
  Simulation simulation(1);
  simulation.join("a");
  simulation.join("b").toolchain = "c++ 2";
  simulation.submit(distinct_cases(10));
  ASSERT_TRUE(simulation.run());
  std::set<Digest> toolchains;
  for (const auto& [position, row] : simulation.sweep().cases) toolchains.insert(row.second.builds.at(1).toolchain);
  EXPECT_EQ(toolchains.size(), 1);
}

TEST(Scheduler, GoesOnPastAFailedCompileAndAJobThatKillsRunners) {
  Simulation simulation(1);
  simulation.join("a");
  simulation.submit({{{"x"}, {"error"}, {"lethal"}}});
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(build_failure(simulation, 0, 0).status, Status::ok);
  EXPECT_EQ(build_failure(simulation, 0, 1).status, Status::compile_error);
  EXPECT_EQ(build_failure(simulation, 0, 2).status, Status::quarantined);
  EXPECT_EQ(simulation.started<CompileJob>(), 2 + Dispatcher::kAttempts);
  EXPECT_EQ(simulation.started<HeatJob>(), 1);
}

TEST(Scheduler, WaitsForACapableWorkerOnlyWhereOneMayJoin) {
  Simulation open(1);
  open.join("a").toolchain = "";
  open.submit(distinct_cases(1));
  EXPECT_FALSE(open.run(100));
  open.join("b");
  EXPECT_TRUE(open.run());

  Simulation closed(1, {}, /*closed=*/true);
  closed.join("a").toolchain = "";
  closed.submit(distinct_cases(1));
  ASSERT_TRUE(closed.run(100));
  EXPECT_EQ(build_failure(closed, 0, 0).status, Status::not_run);
  EXPECT_THAT(build_failure(closed, 0, 0).reason, testing::HasSubstr("no worker has cpp for cpu"));
}

}  // namespace
}  // namespace ksweep
