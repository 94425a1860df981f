#include "tests/simulation/simulation.h"

#include "common/base/key.h"
#include "common/codec/keys.h"
#include "coordinator/inventory/batcher.h"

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
  Batcher batcher([&](const CaseBatch& batch) { return store_.put(batch); });
  for (std::size_t i = 0; i < rows.size(); ++i) {
    Case planned{
        .kernel = std::to_string(i), .target = Target(order.targets[i % order.targets.size()]), .until = order.until};
    for (const auto& flags : rows[i]) {
      const Program program{.language = planned.target.is_cpu() ? Language::cpp : Language::triton, .flags = flags};
      planned.variants.push_back({.name = std::to_string(planned.variants.size()), .steps = {{.program = program}}});
    }
    if (order.has_oracle) planned.reference_program = {.flags = {"oracle"}};
    if (order.has_scan) planned.scans = {{.name = "scan"}};
    batcher.add(std::move(planned));
  }
  const SweepId id = store_.sweeps.size() + 1;
  const double budget = order.options.budget_seconds;
  OpenSweep& open = store_.sweeps[id].open;
  open = {id, batcher.complete({}), order.options, budget > 0 ? static_cast<double>(now_) / kStepsInTick + budget : 0};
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

void Simulation::post(const Packet& packet) {
  do {
    if (!happens(hazards_.loss)) in_transit_.emplace(now_ + 1 + below(hazards_.longest_delay + 1), packet);
  } while (happens(hazards_.repetition));
}

// As the server does it: a group of messages, their consequences, one commit, and only then the replies. A crash comes
// before the commit or after it.
void Simulation::serve(std::vector<Packet> packets) {
  const bool crashes = happens(hazards_.coordinator_crash);
  const auto durable = crashes && happens(0.5) ? std::optional(store_) : std::nullopt;
  if (!scheduler_) scheduler_ = std::make_unique<Scheduler>(store_, static_cast<Outbox&>(*this), closed_);
  for (Packet& packet : packets) {
    if (const auto* beat = std::get_if<Heartbeat>(&packet.message)) {
      scheduler_->dispatcher().on_heartbeat(packet.worker, *beat);
    } else {
      scheduler_->dispatcher().on_finished(packet.worker, std::get<Finished>(std::move(packet.message)));
    }
  }
  if (now_ % kStepsInTick == 0) scheduler_->tick();
  scheduler_->set_time(static_cast<double>(now_) / kStepsInTick);
  while (scheduler_->settle()) {
  }
  check_invariants();
  if (durable) store_ = *durable;
  if (crashes) return crash_coordinator(static_cast<int>(below(happens(0.1) ? 100 : 4)));
  for (const Packet& packet : std::exchange(unsent_, {})) post(packet);
}

void Simulation::step() {
  ++now_;
  std::vector<Packet> packets;
  while (!in_transit_.empty() && in_transit_.begin()->first <= now_) {
    Packet packet = std::move(in_transit_.extract(in_transit_.begin()).mapped());
    if (packet.to_worker) {
      workers_.at(packet.worker).receive(std::move(packet.message));
    } else {
      packets.push_back(std::move(packet));
    }
  }
  for (auto& [name, worker] : workers_) worker.step();
  if (down_steps_ > 0) {
    --down_steps_;
  } else {
    serve(std::move(packets));
  }
}

void Simulation::check_invariants() {
  const Dispatcher& dispatcher = scheduler_->dispatcher();
  std::map<SweepId, std::pair<std::uint64_t, std::uint64_t>> jobs_and_slots;
  std::set<Digest> keys;
  std::size_t stored = 0;
  for (const auto& [name, worker] : dispatcher.registry().workers()) {
    for (const auto& [lease, held] : worker.leases) {
      stored += held.stored ? 1 : 0;
      if (!held.task) {
        EXPECT_LE(dispatcher.registry().ticks(), Worker::kQuietTicks) << "a lease stays without a job";
        continue;
      }
      const Task& task = *held.task;
      if (task.sweep == 0) continue;
      ASSERT_NE(scheduler_->find(task.sweep), nullptr) << "a job outlived its sweep";
      EXPECT_TRUE(keys.insert(task.key).second) << "a job is on two workers";
      EXPECT_FALSE(task.queue->tasks.contains(held.task)) << "a job both runs and waits";
      EXPECT_FALSE(store_.compiles.contains(task.key)) << "a stored compile is on a worker";
      if (const auto* heat = std::get_if<HeatJob>(&task.job)) {
        EXPECT_FALSE(sweep(task.sweep).outcomes.contains(key_of("heat 2", *heat))) << "a stored heat is on a worker";
      }
      ++jobs_and_slots[task.sweep].first;
      jobs_and_slots[task.sweep].second += held.share;
    }
  }
  EXPECT_EQ(store_.stored_leases.size(), stored);
  for (const auto& [id, account] : dispatcher.backlog().accounts())
    EXPECT_EQ(std::pair(account.jobs, account.slots), jobs_and_slots[id]);
  for (const auto& [id, rows] : store_.sweeps) {
    EXPECT_EQ(scheduler_->find(id) != nullptr, rows.state == SweepState::running);
    if (!rows.cut_short.empty()) continue;
    std::pair<std::uint64_t, std::uint64_t> tally;
    for (const auto& [position, row] : rows.cases) tally = {tally.first + row.results, tally.second + row.failed};
    EXPECT_EQ(std::pair(rows.open.done, rows.open.failed), tally);
  }
}

bool Simulation::run(int steps) {
  const auto is_running = [&] {
    return std::ranges::any_of(store_.sweeps,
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
