#include "tests/simulation/simulation.h"

#include <algorithm>

#include "coordinator/schedule/batcher.h"
#include "coordinator/schedule/case_work.h"

namespace ksweep {

Rows distinct_rows(int count, const std::string& prefix) {
  Rows rows;
  for (int i = 0; i < count; ++i) rows.push_back({{"baseline"}, {prefix + std::to_string(i)}});
  return rows;
}

Simulation::Simulation(std::uint64_t seed, Hazards hazards, bool closed)
    : random_(seed), hazards_(hazards), closed_(closed) {}

SimulatedWorker& Simulation::join(const std::string& name, std::uint32_t slots) {
  SimulatedWorker& worker = workers_[name];
  worker.profile = {.host = {.worker = name, .slots = slots}, .memory_limit = 1};
  worker.post = [this, name](Message message) { post({name, false, std::move(message)}); };
  worker.on_start = [this, name](const Job& job) {
    starts_.push_back({name, job.index(), subject_of(job)});
    return 1 + static_cast<int>(below(hazards_.longest_job));
  };
  return worker;
}

SweepId Simulation::submit(const Rows& rows, const Order& order) {
  run_until([&] { return scheduler_ != nullptr; });
  Batcher batcher([&](const CaseBatch& batch) { return ledger_.put(batch); });
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Case planned{.kernel = std::to_string(i), .target = order.targets[i % order.targets.size()], .until = order.until};
    for (const auto& flags : rows[i]) {
      planned.variants.push_back(
          {std::to_string(planned.variants.size()),
           {.language = planned.target == "cpu" ? Language::cpp : Language::triton, .flags = flags}});
    }
    if (order.has_oracle) planned.judge = {.flags = {"oracle"}};
    if (order.has_scan) planned.scans = {{.name = "scan"}};
    batcher.add(std::move(planned));
  }
  const SweepId id = ledger_.sweeps.size() + 1;
  const double budget = order.terms.budget_seconds;
  OpenSweep& open = ledger_.sweeps[id].open;
  open = {id, batcher.complete({}), order.terms, budget > 0 ? static_cast<double>(now_) / kStepsInTick + budget : 0};
  scheduler_->start(open);
  return id;
}

void Simulation::cancel(SweepId sweep) {
  run_until([&] { return scheduler_ != nullptr; });
  if (scheduler_->find(sweep) != nullptr) scheduler_->cancel(sweep, "it was cancelled");
}

void Simulation::crash_coordinator(int steps_until_restart) {
  scheduler_.reset();
  unsent_.clear();
  down_steps_ = steps_until_restart;
}

std::string Simulation::waits(SweepId sweep) const {
  Progress progress;
  if (scheduler_ && scheduler_->find(sweep) != nullptr) scheduler_->find(sweep)->describe(progress);
  std::string text;
  for (const Wait& wait : progress.waits) text += wait.reason + '\n';
  return text;
}

void Simulation::send(const std::string& route, Message message) {
  unsent_.push_back({route, true, std::move(message)});
}

void Simulation::post(const Letter& letter) {
  do {
    if (!happens(hazards_.loss)) in_transit_.emplace(now_ + 1 + below(hazards_.longest_delay + 1), letter);
  } while (happens(hazards_.repetition));
}

// As the server does it: a group of messages, their consequences, one commit, and only then the replies. A crash comes
// before the commit or after it.
void Simulation::serve(std::vector<Letter> letters) {
  const bool crashes = happens(hazards_.coordinator_crash);
  const auto durable = crashes && happens(0.5) ? std::optional(ledger_) : std::nullopt;
  if (!scheduler_) scheduler_ = std::make_unique<Scheduler>(ledger_, static_cast<Outbox&>(*this), closed_);
  for (Letter& letter : letters) {
    if (const auto* beat = std::get_if<Heartbeat>(&letter.message)) {
      scheduler_->dispatcher().on_heartbeat(letter.worker, *beat);
    } else {
      scheduler_->dispatcher().on_finished(letter.worker, std::get<Finished>(std::move(letter.message)));
    }
  }
  if (now_ % kStepsInTick == 0) scheduler_->tick();
  scheduler_->set_time(static_cast<double>(now_) / kStepsInTick);
  while (scheduler_->settle()) {
  }
  check_invariants();
  if (durable) ledger_ = *durable;
  if (crashes) return crash_coordinator(static_cast<int>(below(happens(0.1) ? 100 : 4)));
  for (const Letter& letter : std::exchange(unsent_, {})) post(letter);
}

void Simulation::step() {
  ++now_;
  std::vector<Letter> letters;
  while (!in_transit_.empty() && in_transit_.begin()->first <= now_) {
    Letter letter = std::move(in_transit_.extract(in_transit_.begin()).mapped());
    if (letter.to_worker) {
      workers_.at(letter.worker).receive(std::move(letter.message));
    } else {
      letters.push_back(std::move(letter));
    }
  }
  for (auto& [name, worker] : workers_) worker.step();
  if (down_steps_ > 0) {
    --down_steps_;
  } else {
    serve(std::move(letters));
  }
}

void Simulation::check_invariants() {
  const Dispatcher& dispatcher = scheduler_->dispatcher();
  std::map<SweepId, std::pair<std::uint64_t, std::uint64_t>> jobs_and_slots;
  std::set<Digest> keys;
  std::size_t stored = 0;
  for (const auto& [name, worker] : dispatcher.roster().workers()) {
    for (const auto& [lease, held] : worker.leases) {
      stored += held.stored ? 1 : 0;
      if (!held.task) {
        EXPECT_LE(dispatcher.roster().ticks(), Worker::kQuietTicks) << "a lease stays without a job";
        continue;
      }
      const Task& task = *held.task;
      if (task.sweep == 0) continue;
      ASSERT_NE(scheduler_->find(task.sweep), nullptr) << "a job outlived its sweep";
      EXPECT_TRUE(keys.insert(task.key).second) << "a job is on two workers";
      EXPECT_FALSE(task.queue->tasks.contains(held.task)) << "a job both runs and waits";
      EXPECT_FALSE(ledger_.compiles.contains(task.key)) << "a stored compile is on a worker";
      if (const auto* heat = std::get_if<HeatJob>(&task.job)) {
        EXPECT_FALSE(sweep(task.sweep).outcomes.contains(heat_key(*heat))) << "a stored heat is on a worker";
      }
      ++jobs_and_slots[task.sweep].first;
      jobs_and_slots[task.sweep].second += held.share;
    }
  }
  EXPECT_EQ(ledger_.stored_leases.size(), stored);
  for (const auto& [id, account] : dispatcher.backlog().accounts())
    EXPECT_EQ(std::pair(account.jobs, account.slots), jobs_and_slots[id]);
  for (const auto& [id, rows] : ledger_.sweeps) {
    EXPECT_EQ(scheduler_->find(id) != nullptr, rows.state == SweepState::running);
    if (!rows.cut_short.empty()) continue;
    std::pair<std::uint64_t, std::uint64_t> tally;
    for (const auto& [position, row] : rows.cases) tally = {tally.first + row.results, tally.second + row.failed};
    EXPECT_EQ(std::pair(rows.open.done, rows.open.failed), tally);
  }
}

bool Simulation::run(int steps) {
  const auto is_running = [&] {
    return std::ranges::any_of(ledger_.sweeps,
                               [](const auto& entry) { return entry.second.state == SweepState::running; });
  };
  while (is_running() && steps-- > 0 && !testing::Test::HasFailure()) step();
  return !is_running();
}

void Simulation::run_until(const std::function<bool()>& holds) {
  for (int steps = 0; !holds(); ++steps) {
    if (steps == 20000) throw std::logic_error("what the test waits for never happened");
    step();
  }
}

}  // namespace ksweep
