// What goes where, and in which order.
#include <gmock/gmock.h>

#include "tests/simulation/simulation.h"

namespace ksweep {
namespace {

using testing::HasSubstr;

const Order kCompileOnly{.until = Stage::compile};

template <class Kind>
std::ptrdiff_t started_on(const Simulation& simulation, const std::string& worker) {
  return std::ranges::count(simulation.started<Kind>(), worker, &Simulation::Start::worker);
}

TEST(Scheduler, CompilesAKeyOnceAndRunsAnObjectOnce) {
  // A heat that waits long on a worker may be taken back just as it starts.
  Simulation simulation(1, {.longest_job = 1});
  simulation.join("a");
  const Rows rows = {{{"x"}, {"y"}}, {{"x"}, {"y"}}, {{"x"}, {"y", "-harmless"}}};
  simulation.submit(rows);
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.started<CompileJob>().size(), 3);
  EXPECT_EQ(simulation.started<HeatJob>().size(), 1);

  simulation.submit(rows);
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.started<CompileJob>().size(), 3);
  EXPECT_EQ(simulation.started<HeatJob>().size(), 2) << "times are never reused from another sweep";
}

TEST(Scheduler, SharesACompileInFlightEvenIfItsFirstSweepIsCancelled) {
  for (const bool cancels : {false, true}) {
    Simulation simulation(1);
    simulation.join("a", 4);
    const SweepId first = simulation.submit({{{"x@50"}}});
    simulation.run_until([&] { return !simulation.started<CompileJob>().empty(); });
    const SweepId second = simulation.submit({{{"x@50"}}});
    simulation.run(25);
    if (cancels) simulation.cancel(first);
    ASSERT_TRUE(simulation.run());
    EXPECT_EQ(simulation.started<CompileJob>().size(), cancels ? 2 : 1);
    EXPECT_EQ(simulation.sweep(second).open.failed, 0);
  }
}

TEST(Scheduler, LetsAnotherSweepTakeOverASharedCompileThatIsStranded) {
  Simulation simulation(1);
  SimulatedWorker& labelled = simulation.join("a");
  labelled.profile.labels = {"x"};
  simulation.join("b");
  simulation.submit({{{"x@50"}}}, {{.labels = {"x"}}, Stage::compile});
  simulation.run_until([&] { return !simulation.started<CompileJob>().empty(); });
  simulation.submit({{{"x@50"}}}, kCompileOnly);
  simulation.run(25);
  labelled.kill(1'000'000);
  EXPECT_TRUE(simulation.run(300));
}

TEST(Scheduler, BuildsADevicesOracleForTheDevicesOwnHost) {
  Simulation simulation(1);
  simulation.join("cpu", 8);
  const SweepId sweep = simulation.submit(distinct_rows(4), {.targets = {"sm_90", "cpu"}, .has_oracle = true});
  EXPECT_FALSE(simulation.run(100));
  SimulatedWorker& late = simulation.join("gpu", 1);
  late.gpu = "H100";
  late.toolchain = "c++ 2";
  ASSERT_TRUE(simulation.run(500)) << simulation.waits(sweep);
  EXPECT_EQ(simulation.sweep(sweep).open.failed, 0);
}

TEST(Scheduler, FillsAWorkersSlots) {
  Simulation simulation(1);
  const SimulatedWorker& worker = simulation.join("a", 3);
  simulation.submit(distinct_rows(20));
  simulation.run_until([&] { return worker.running.size() == 3 && !simulation.started<CompileJob>().empty(); });
  EXPECT_TRUE(simulation.run());
}

TEST(Scheduler, PinsTheToolchainThatMostSlotsHave) {
  Simulation simulation(1);
  simulation.join("a", 2);
  simulation.join("b", 3).toolchain = "c++ 2";
  simulation.run_until([&] { return simulation.started<ProbeJob>().size() > 2; });
  const SweepId sweep = simulation.submit(distinct_rows(10));
  ASSERT_TRUE(simulation.run());
  for (const auto& [position, row] : simulation.sweep(sweep).cases)
    EXPECT_EQ(row.record.builds.at(1).first_launch().toolchain, sha256("c++ 2"));
}

TEST(Scheduler, CompilesOnCpuHostsAndMeasuresOnOneModelOfDevice) {
  Simulation simulation(1);
  simulation.join("cpu", 8);
  for (const char* name : {"h1", "h2"}) simulation.join(name, 1).gpu = "H100";
  simulation.join("other", 1).gpu = "H200";
  simulation.submit(distinct_rows(60), {.targets = {"sm_90"}});
  ASSERT_TRUE(simulation.run());
  EXPECT_GT(started_on<CompileJob>(simulation, "cpu"), 40);
  EXPECT_GT(started_on<HeatJob>(simulation, "h1"), 20);
  EXPECT_EQ(started_on<HeatJob>(simulation, "h1") + started_on<HeatJob>(simulation, "h2"), 60);
}

TEST(Scheduler, SaysWhatItWaitsForAndDoesTheRestMeanwhile) {
  Simulation simulation(1);
  const SweepId sweep = simulation.submit(distinct_rows(4), {.targets = {"sm_90", "cpu"}});
  simulation.run(2);
  EXPECT_THAT(simulation.waits(sweep), HasSubstr("no worker is connected"));
  simulation.join("a");
  EXPECT_FALSE(simulation.run(200));
  EXPECT_EQ(simulation.sweep(sweep).open.done, 4);
  EXPECT_THAT(simulation.waits(sweep), HasSubstr("no worker has an sm_90 device"));
  simulation.join("b").gpu = "H100";
  EXPECT_TRUE(simulation.run(40));
}

TEST(Scheduler, FailsWhatNoWorkerCanDoWhereNoneMayJoin) {
  Simulation simulation(1, {}, /*closed=*/true);
  simulation.join("a").toolchain = "";
  const SweepId sweep = simulation.submit(distinct_rows(1));
  ASSERT_TRUE(simulation.run(100));
  const Failure failure = simulation.sweep(sweep).cases.at(0).record.builds.at(0).failure.value_or(Failure{});
  EXPECT_EQ(failure.status, Status::not_run);
  EXPECT_THAT(failure.reason, HasSubstr("no worker has cpp for cpu"));
}

TEST(Scheduler, KeepsASweepToWorkersWithItsLabels) {
  Simulation simulation(1);
  simulation.join("a");
  const SweepId sweep = simulation.submit(distinct_rows(6), {.options = {.labels = {"rack=7"}}});
  EXPECT_FALSE(simulation.run(50));
  EXPECT_THAT(simulation.waits(sweep), HasSubstr("no worker has the label rack=7"));
  simulation.join("b").profile.labels = {"rack=7"};
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(started_on<CompileJob>(simulation, "a") + started_on<HeatJob>(simulation, "a"), 0);
}

TEST(Scheduler, MovesAJobThatIsTooLargeToAWorkerWithMoreMemory) {
  Simulation simulation(1);
  simulation.join("small");
  const SweepId sweep = simulation.submit({{{"large"}}}, kCompileOnly);
  EXPECT_FALSE(simulation.run(100));
  EXPECT_THAT(simulation.waits(sweep), HasSubstr("memory limit"));
  simulation.join("big").profile.memory_limit = 2;
  ASSERT_TRUE(simulation.run());
  EXPECT_EQ(simulation.sweep(sweep).open.failed, 0);
}

// The part of the fleet's slots that a sweep of compiles gets beside an earlier one.
double share_of_a_latecomer(int priority, Stage until) {
  Simulation simulation(1);
  for (const char* name : {"a", "b"}) simulation.join(name);
  const SweepId first = simulation.submit(distinct_rows(300, "first"), {.until = until});
  simulation.run_until([&] { return simulation.sweep(first).cases.size() >= 20; });
  const SweepId second = simulation.submit(distinct_rows(400, "second"), {{.priority = priority}, Stage::compile});
  std::map<SweepId, double> held;
  for (int step = 0; step < 300; ++step) {
    simulation.step();
    for (const auto& [sweep, account] : simulation.scheduler().dispatcher().backlog().accounts())
      held[sweep] += static_cast<double>(account.slots);
  }
  return held[second] / (held[first] + held[second]);
}

TEST(Scheduler, SharesTheFleetEvenlyWithinAPriority) {
  for (const Stage until : {Stage::compile, Stage::time}) {
    EXPECT_NEAR(share_of_a_latecomer(0, until), 0.5, 0.1);
    EXPECT_GT(share_of_a_latecomer(1, until), 0.9);
    EXPECT_LT(share_of_a_latecomer(-1, until), 0.1);
  }
}

TEST(Scheduler, StartsWhatTookLongestBeforeFirst) {
  Simulation simulation(1);
  simulation.join("a", 1);
  simulation.submit({{{"a@2"}}, {{"b@10"}}, {{"c@40"}}}, kCompileOnly);
  ASSERT_TRUE(simulation.run());
  simulation.submit({{{"edited a@2"}}, {{"edited b@10"}}, {{"edited c@40"}}}, kCompileOnly);
  ASSERT_TRUE(simulation.run());
  const auto compiles = simulation.started<CompileJob>();
  EXPECT_EQ(compiles.at(3).subject, "edited c@40");
  EXPECT_EQ(compiles.at(4).subject, "edited b@10");
}

TEST(Scheduler, KeepsEachGpuOfAWorkerBusy) {
  for (const Stage until : {Stage::validate, Stage::time}) {
    Simulation simulation(1);
    SimulatedWorker& worker = simulation.join("a", 8);
    worker.gpu = "a gpu";
    worker.gpus = 3;
    simulation.submit(distinct_rows(40), {.until = until, .targets = {"sm_90"}});
    const auto is_heat = [](const auto& entry) { return std::holds_alternative<HeatJob>(entry.second.job); };
    simulation.run_until([&] { return std::ranges::count_if(worker.running, is_heat) == 3; });
    EXPECT_TRUE(simulation.run());
  }
}

TEST(Scheduler, RunsAHeatWhereItsObjectIs) {
  Simulation simulation(1);
  for (const char* name : {"a", "b", "c", "d"}) simulation.join(name, 1);
  // Their first probes would keep some of them busy, and one worker would then get two compiles.
  for (int step = 0; step < 40; ++step) simulation.step();
  simulation.submit({{{"w@10"}}, {{"x@20"}}, {{"y@30"}}, {{"z@40"}}});
  ASSERT_TRUE(simulation.run());
  std::map<std::string, std::string> built_on;
  for (const auto& compile : simulation.started<CompileJob>()) built_on["heat " + compile.subject] = compile.worker;
  for (const auto& heat : simulation.started<HeatJob>()) EXPECT_EQ(heat.worker, built_on.at(heat.subject));
}

TEST(Scheduler, GivesAWorkerThatJoinsMidSweepWorkAtOnce) {
  Simulation simulation(1, {.longest_job = 2});
  simulation.join("a");
  simulation.submit(distinct_rows(100));
  simulation.run(40);
  simulation.join("late");
  simulation.run(8);
  EXPECT_GT(started_on<ResolveJob>(simulation, "late") + started_on<CompileJob>(simulation, "late"), 0);
}

TEST(Scheduler, EndsASweepWhenItsBudgetRunsOut) {
  Simulation simulation(1);
  const SimulatedWorker& worker = simulation.join("a");
  const SweepId sweep = simulation.submit({{{"quick"}}, {{"endless@9999"}}}, {{.budget_seconds = 30}, Stage::compile});
  EXPECT_FALSE(simulation.run(30 * kStepsInTick - 1));
  ASSERT_TRUE(simulation.run(1));
  EXPECT_EQ(simulation.sweep(sweep).cases.at(0).failed, 0);
  EXPECT_THAT(simulation.sweep(sweep).cases.at(1).record.builds.at(0).failure.value_or(Failure{}).reason,
              HasSubstr("budget"));
  simulation.step();
  EXPECT_TRUE(worker.running.empty());
}

}  // namespace
}  // namespace ksweep
