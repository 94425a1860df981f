// Whole fleets, made up from a seed, under every hazard at once. KSWEEP_SEEDS=FIRST:END chooses the seeds.
#include "coordinator/schedule/blame.h"
#include "coordinator/strategy/case_results.h"
#include "tests/simulation/simulation.h"

namespace ksweep {
namespace {

class Chaos {
 public:
  explicit Chaos(std::uint64_t seed) : simulation_(seed, hazards_for(seed)) {}

  void play() {
    add_worker().gpu = "a gpu";
    for (std::uint64_t more = below(3); more > 0; --more) add_worker();
    add_sweep();
    for (std::uint64_t events = below(10); events > 0; --events) {
      for (std::uint64_t steps = below(30); steps > 0; --steps) simulation_.step();
      disturb();
    }
    for (int i = 0; i < workers_; ++i) worker(i).disk_is_full = false;
    ASSERT_TRUE(simulation_.run()) << simulation_.waits(1) << simulation_.waits(2) << simulation_.waits(3);
    for (const auto& [id, rows] : simulation_.store().sweeps) check_results(rows);
  }

 private:
  static Hazards hazards_for(std::uint64_t seed) {
    const auto level = [&](std::uint64_t place) { return static_cast<int>(seed / place % 3); };
    return {0.12 * level(1), 0.15 * level(3), 0.008 * level(9), 3 * level(27), 1 + 3 * level(81)};
  }

  std::uint64_t below(std::uint64_t end) { return simulation_.below(end); }
  SimulatedWorker& worker(std::uint64_t number) { return simulation_.worker(std::to_string(number)); }

  SimulatedWorker& add_worker() {
    SimulatedWorker& added = simulation_.join(std::to_string(workers_++), 1 + below(4));
    if (workers_ > 1 && below(4) == 0) added.toolchain = "c++ 2";
    if (below(4) == 0) added.gpu = "another gpu";
    added.gpus = 1 + below(3);
    return added;
  }

  // Sweeps draw on the same few programs, so that they share compiles.
  void add_sweep() {
    constexpr std::array kOdd = {"error", "lethal", "killer", "slow@70", "suspect"};
    Rows rows(1 + below(12));
    for (auto& row : rows) {
      row = {{"baseline"}, {below(12) == 0 ? kOdd[below(kOdd.size())] : std::to_string(below(16))}};
      has_killer_ |= row[1][0] == "killer";
    }
    Order order{.options = {.priority = static_cast<int>(below(2)), .budget_seconds = below(10) == 0 ? 20.0 : 0},
                .until = static_cast<Stage>(below(3))};
    order.has_scan = below(2) == 0;
    if (below(3) == 0) order.targets.emplace_back("sm_90");
    sweeps_ = simulation_.submit(rows, order);
  }

  void disturb() {
    SimulatedWorker& victim = worker(below(workers_));
    const int steps = static_cast<int>(1 + below(3 * Dispatcher::kSilentTicks * kStepsInTick / 2));
    switch (below(9)) {
      case 0:
        victim.kill(steps);
        ++losses_;
        break;
      case 1:
        victim.frozen_steps = steps;
        ++losses_;
        break;
      case 2:
        victim.cut_off_steps = steps;
        ++losses_;
        break;
      case 3: victim.drain(); break;
      case 4: victim.disk_is_full = !victim.disk_is_full; break;
      case 5: add_worker(); break;
      case 6: add_sweep(); break;
      case 7: simulation_.crash_coordinator(steps); break;
      default:
        if (below(3) == 0) simulation_.cancel(1 + below(sweeps_));
    }
  }

  static Status status_for(const std::string& flag, bool is_scanned) {
    if (flag == "lethal" || flag == "killer") return Status::quarantined;
    return flag == "error" || (is_scanned && flag == "suspect") ? Status::compile_error : Status::ok;
  }

  void check_results(const MemoryStore::SweepRows& rows) {
    const auto& cases = simulation_.store().batches.at(rows.open.plan.batches.at(0)).cases;
    if (rows.cut_short.empty()) {
      ASSERT_EQ(rows.cases.size(), cases.size());
    }
    // A job is given up if it was running at each of so many losses. It meets a killer once at most.
    const bool may_be_unlucky = losses_ + (has_killer_ ? 1 : 0) >= kAttempts;
    std::map<std::string, std::set<Digest>> toolchains;
    for (const auto& [position, row] : rows.cases) {
      const Case& planned = cases.at(position);
      CaseRecord record = row.record;
      const auto* heat =
          record.only_heat ? &std::get<HeatEvidence>(rows.outcomes.at(record.only_heat).answer) : nullptr;
      if (heat != nullptr) unfold(record, planned, {.evidence = *heat});
      const CaseResults results(planned, record);
      for (std::size_t i = 0; i < planned.variants.size(); ++i) {
        const std::string& flag = planned.variants[i].steps[0].program.flags[0];
        const Failure failure = results.failure(i).value_or(Failure{Status::ok});
        const bool is_undone = failure.status == Status::not_run;
        if (is_undone && !rows.cut_short.empty() && failure.reason.ends_with(rows.cut_short)) continue;
        const bool is_unscanned = is_undone && failure.reason.starts_with("the scan");
        if ((failure.status == Status::quarantined || is_unscanned) && may_be_unlucky) continue;
        EXPECT_EQ(failure.status, status_for(flag, !planned.scans.empty())) << flag << ": " << failure.reason;
        if (failure.status != Status::ok) continue;
        const Build& build = row.record.builds[i];
        EXPECT_EQ(build.first_object().object, sha256(flag));
        EXPECT_EQ(heat != nullptr, planned.until != Stage::compile);
        toolchains[planned.target.text()].insert(build.first_launch().toolchain);
      }
    }
    for (const auto& [target, used] : toolchains) EXPECT_EQ(used.size(), 1) << target;
  }

  Simulation simulation_;
  int workers_ = 0;
  SweepId sweeps_ = 0;
  int losses_ = 0;
  bool has_killer_ = false;
};

TEST(Chaos, EverySweepEndsWithEachResultExactlyOnce) {
  const char* chosen = std::getenv("KSWEEP_SEEDS");
  const std::string seeds = chosen != nullptr ? chosen : "0:1000";
  const std::uint64_t end = std::stoull(seeds.substr(seeds.find(':') + 1));
  for (std::uint64_t seed = std::stoull(seeds); seed < end && !HasFailure(); ++seed) {
    SCOPED_TRACE(fmt::format("KSWEEP_SEEDS={}:{}", seed, seed + 1));
    Chaos(seed).play();
  }
}

}  // namespace
}  // namespace ksweep
