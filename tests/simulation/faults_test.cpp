// One fault at a time: who is blamed, and what runs again.
#include <gmock/gmock.h>

#include "coordinator/schedule/blame.h"
#include "tests/simulation/simulation.h"

namespace ksweep {
namespace {

using testing::HasSubstr;

constexpr int kLeaseSteps = Dispatcher::kSilentTicks * kStepsInTick;

std::ptrdiff_t compiles_of(const Simulation& simulation, const std::string& flag) {
  return std::ranges::count(simulation.started<CompileJob>(), flag, &Simulation::Start::subject);
}

Status build_status(const Simulation& simulation, std::size_t variant) {
  return simulation.sweep(1).cases.at(0).record.builds.at(variant).failure.value_or(Failure{Status::ok}).status;
}

TEST(Faults, AJobOfTenLeasePeriodsRunsOnceThroughRestartsOfTheCoordinator) {
  Simulation simulation(1);
  for (const char* name : {"a", "b"}) simulation.join(name);
  const std::string flag = "long@" + std::to_string(10 * kLeaseSteps);
  simulation.submit({{{flag}}});
  for (const int downtime : {0, 3, 3 * kLeaseSteps}) {
    simulation.run(2 * kLeaseSteps);
    simulation.crash_coordinator(downtime);
  }
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(compiles_of(simulation, flag), 1);
  EXPECT_EQ(build_status(simulation, 0), Status::ok);
}

TEST(Faults, AWorkerThatRejoinsAtAnyMomentLosesNothingAndWaitsForNoTimeOut) {
  for (int moment = 0; moment < 40; ++moment) {
    Simulation simulation(moment, {.longest_delay = 1, .longest_job = 1});
    SimulatedWorker& worker = simulation.join("a");
    const SweepId sweep = simulation.submit(distinct_rows(2));
    simulation.run(moment);
    worker.kill(0);
    ASSERT_TRUE(simulation.run(kLeaseSteps - 1)) << moment;
    EXPECT_EQ(simulation.sweep(sweep).open.failed, 0);
  }
}

TEST(Faults, ASilentWorkersJobsMoveAndItsLateAnswersAreIgnored) {
  Simulation simulation(1);
  SimulatedWorker& frozen = simulation.join("a");
  simulation.join("b");
  const SweepId sweep = simulation.submit(distinct_rows(60));
  simulation.run_until([&] { return simulation.started<CompileJob>().size() > 4 && !frozen.running.empty(); });
  frozen.frozen_steps = kLeaseSteps + 20;
  simulation.run(kLeaseSteps / 2);
  EXPECT_THAT(simulation.waits(sweep), HasSubstr("a has some of its jobs and has gone silent"));
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(frozen.frozen_steps, 0);
  EXPECT_EQ(simulation.sweep(sweep).open.failed, 0);
}

TEST(Faults, NeitherADrainNorADeathBeforeItsStartCountsAgainstAJob) {
  Simulation simulation(1);
  SimulatedWorker& worker = simulation.join("a", 1);
  simulation.submit({{{"x@20"}}});
  const auto is_leased = [&] {
    const Worker* known = simulation.scheduler().dispatcher().registry().find("a");
    return known != nullptr && known->profile.incarnation == worker.profile.incarnation &&
           std::ranges::any_of(known->leases,
                               [](const auto& entry) { return subject_of(entry.second.task->job) == "x@20"; });
  };
  for (int death = 0; death < 2 * kAttempts; ++death) {
    simulation.run_until([&] { return worker.is_up() && is_leased(); });
    worker.kill(0);
  }
  EXPECT_EQ(compiles_of(simulation, "x@20"), 0);
  for (int drain = 1; drain <= 2 * kAttempts; ++drain) {
    simulation.run_until([&] { return compiles_of(simulation, "x@20") == drain; });
    worker.drain();
    worker.kill(2);
  }
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(build_status(simulation, 0), Status::ok);
}

TEST(Faults, ADrainedWorkerFinishesWhatItHasStartedAndTakesNoMore) {
  Simulation simulation(1);
  const SimulatedWorker& worker = simulation.join("a", 1);
  const SweepId sweep = simulation.submit({{{"x@20"}}, {{"y@20"}}}, {.until = Stage::compile});
  simulation.run_until([&] { return compiles_of(simulation, "x@20") == 1; });
  Dispatcher& dispatcher = simulation.scheduler().dispatcher();
  dispatcher.drain(*dispatcher.registry().find("a"));
  simulation.run_until([&] { return !worker.is_up(); });
  EXPECT_EQ(simulation.sweep(sweep).open.done, 1);
  EXPECT_EQ(simulation.started<CompileJob>().size(), 1);
}

TEST(Faults, OnlyTheJobThatKillsRunnersOrWorkersIsQuarantined) {
  for (const char* culprit : {"lethal", "killer"}) {
    Simulation simulation(1);
    simulation.join("a", 4);
    simulation.submit({{{"innocent@30"}, {"error"}, {culprit}}});
    ASSERT_TRUE(simulation.run());
    EXPECT_EQ(build_status(simulation, 0), Status::ok);
    EXPECT_EQ(build_status(simulation, 1), Status::compile_error);
    EXPECT_EQ(build_status(simulation, 2), Status::quarantined);
    EXPECT_LE(compiles_of(simulation, culprit), kAttempts + 1);
    EXPECT_EQ(simulation.started<HeatJob>().size(), 1);
  }
}

TEST(Faults, AnUnfitWorkerIsSuspendedAndNoKernelIsBlamed) {
  Simulation simulation(1);
  SimulatedWorker& unfit = simulation.join("a");
  unfit.disk_is_full = true;
  const SweepId sweep = simulation.submit(distinct_rows(20));
  EXPECT_FALSE(simulation.run(40));
  EXPECT_THAT(simulation.waits(sweep), HasSubstr("a is suspended: its disk is full"));
  EXPECT_FALSE(simulation.run(20000));
  EXPECT_EQ(simulation.sweep(sweep).open.done, 0);
  EXPECT_TRUE(simulation.store().compiles.empty());
  unfit.disk_is_full = false;
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.sweep(sweep).open.failed, 0);
}

TEST(Faults, DeadRunnersSuspendAWorkerOnlyIfItsJobsSucceedElsewhere) {
  Simulation simulation(1);
  simulation.join("a", 1);
  Rows lethal;
  for (int i = 0; i < 10; ++i) lethal.push_back({{"lethal", std::to_string(i)}});
  simulation.submit(lethal);
  ASSERT_TRUE(simulation.run(10 * kAttempts * 12));
  WorkerRegistry& registry = simulation.scheduler().dispatcher().registry();
  EXPECT_EQ(registry.find("a")->suspensions, 0);

  simulation.join("b", 1).runners_die = true;
  const SweepId sweep = simulation.submit(distinct_rows(20), {.until = Stage::compile});
  ASSERT_TRUE(simulation.run());
  EXPECT_GT(registry.find("b")->suspensions, 0);
  EXPECT_EQ(simulation.sweep(sweep).open.failed, 0);
}

TEST(Faults, ARestartKeepsTheJobsOfAFleetThatHasMoreSlotsThanTheUsualWindow) {
  constexpr int kCases = Sweep::kResultsInWindow + 600;
  Simulation simulation(1);
  for (const char* name : {"a", "b", "c"}) simulation.join(name, kMostSlots);
  Rows rows;
  for (int i = 0; i < kCases; ++i) rows.push_back({{std::to_string(i) + "@60"}});
  simulation.submit(rows, {.until = Stage::compile});
  simulation.run_until([&] { return simulation.started<CompileJob>().size() == kCases; });
  simulation.crash_coordinator(2);
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.started<CompileJob>().size(), kCases);
}

TEST(Faults, ACompileGoesToAHostWithItsHeadersOrIsNotRunAndNotCached) {
  Simulation simulation(1);
  SimulatedWorker& fitting = simulation.join("a");
  for (const char* name : {"b", "c", "d", "e"}) simulation.join(name).has_other_headers = true;
  simulation.submit(distinct_rows(8));
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.sweep(1).open.failed, 0);
  fitting.kill(1'000'000);
  simulation.submit({{{"new"}}});
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.sweep(2).cases.at(0).record.builds.at(0).failure.value_or(Failure{Status::ok}).status,
            Status::not_run);
  EXPECT_EQ(simulation.store().compiles.size(), 9);
}

TEST(Faults, AnErrorWhileAJobIsCompletedEndsTheCoordinatorAndLosesNothing) {
  Simulation simulation(1);
  simulation.join("a");
  const SweepId sweep = simulation.submit(distinct_rows(3));
  simulation.store().refuses_cases = true;
  EXPECT_THROW(simulation.run(), FatalError);

  simulation.store().refuses_cases = false;
  simulation.crash_coordinator(1);
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.sweep(sweep).open.done, 6);
  EXPECT_EQ(simulation.sweep(sweep).open.failed, 0);
}

TEST(Faults, UnknownWorkersAndLeasesChangeNothing) {
  Simulation simulation(1);
  const SimulatedWorker& holder = simulation.join("a", 1);
  const SweepId sweep = simulation.submit({{{"x@20"}}}, {.until = Stage::compile});
  simulation.run_until([&] { return compiles_of(simulation, "x@20") == 1; });
  simulation.join("b");
  simulation.run(4);
  const Lease lease = holder.running.begin()->first;
  for (const auto& [name, number] : {std::pair{"b", lease}, {"nobody", lease}, {"a", lease + 1000}})
    simulation.scheduler().dispatcher().on_finished(name,
                                                    {number, {Compiled{.object = sha256("forged"), .symbol = "x"}}});
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.sweep(sweep).cases.at(0).record.builds.at(0).first_object().object, sha256("x@20"));
}

}  // namespace
}  // namespace ksweep
