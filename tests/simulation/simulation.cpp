#include "tests/simulation/simulation.h"

namespace ksweep {

Answer SimulatedWorker::answer(const Job& job) const {
  return std::visit(Overloaded{
                        [&](const ProbeJob& probe) -> Answer {
                          Probed probed;
                          for (const Need& need : probe.needs) {
                            const std::string has = need.language ? toolchain : "a cpu";
                            probed.capabilities.push_back({need, has.empty() ? Digest{} : sha256(has), has});
                          }
                          return probed;
                        },
                        [&](const ResolveJob& resolve) -> Answer {
                          Resolved resolved;
                          for (const BuildRequest& request : resolve.requests) {
                            resolved.resolutions.push_back({.unit = {sha256(toolchain), request.program}});
                          }
                          return resolved;
                        },
                        [&](const CompileJob& compile) -> Answer {
                          EXPECT_EQ(compile.unit.toolchain, sha256(toolchain));
                          const std::string& flag = compile.unit.program.flags.at(0);
                          if (flag == "lethal") return Aborted{"its runner died", /*runner_died=*/true};
                          if (flag == "error") return Compiled{.failure = Failure{Status::compile_error, "error"}};
                          return Compiled{.object = sha256(flag), .symbol = "kernel"};
                        },
                        [&](const HeatJob& heat) -> Answer {
                          HeatEvidence evidence;
                          for (const Entrant& entrant : heat.entrants) evidence.entrants.push_back({entrant});
                          return evidence;
                        },
                    },
                    job);
}

Simulation::Simulation(std::uint64_t seed, Hazards hazards, bool closed)
    : random_(seed), hazards_(hazards), closed_(closed) {
  start_coordinator();
}

void Simulation::start_coordinator() {
  unsent_.clear();
  scheduler_ = std::make_unique<Scheduler>(ledger_, static_cast<Outbox&>(*this), closed_);
  if (sweep_ != 0) scheduler_->handle(client_, Submit{plan_, /*resume=*/true});
}

SimulatedWorker& Simulation::join(const Peer& name, std::uint32_t slots) {
  return workers_[name] = {.host = {.worker = name, .slots = slots}};
}

void Simulation::submit(const std::vector<std::vector<std::vector<std::string>>>& cases) {
  plan_ = {.cases = cases.size()};
  for (const auto& variants : cases) {
    Case planned{.kernel = std::to_string(plan_.batches.size()), .target = "cpu"};
    for (const auto& flags : variants) planned.variants.push_back({.program = {.flags = flags}});
    plan_.results += variants.size();
    plan_.batches.push_back(ledger_.put({{planned}}));
  }
  client_ += "client";
  scheduler_->handle(client_, Submit{plan_});
  sweep_ = ledger_.sweeps.size();
}

void Simulation::send(const Peer& peer, Message message) {
  if (workers_.contains(peer)) unsent_.push_back({peer, std::move(message)});
}

void Simulation::post(const Letter& letter) {
  do {
    if (!happens(hazards_.loss)) in_transit_.emplace(now_ + 1 + random_() % (hazards_.longest_delay + 1), letter);
  } while (happens(hazards_.repetition));
}

void Simulation::deliver(const Letter& letter) {
  SimulatedWorker& worker = workers_.at(letter.worker);
  if (worker.silent) return;
  std::visit(Overloaded{
                 [&](const Heartbeat& beat) { scheduler_->handle(letter.worker, beat); },
                 [&](const Finished& finished) { scheduler_->handle(letter.worker, finished); },
                 [&](const Release& release) { worker.leases.erase(release.lease); },
                 [&](const Assign& assign) {
                   if (!worker.leases.try_emplace(assign.lease, assign.job, 1 + random_() % 4).second) return;
                   ++started_[assign.job.index()];
                   on_start(worker);
                 },
                 [](const auto&) { ADD_FAILURE() << "a message that is not for a worker"; },
             },
             letter.message);
}

void Simulation::step() {
  ++now_;
  for (auto& [peer, worker] : workers_) {
    if (worker.silent) continue;
    Heartbeat beat{worker.host};
    for (auto& [lease, work] : worker.leases) {
      beat.leases.push_back(lease);
      if (--work.steps_left <= 0) post({peer, Finished{lease, {worker.answer(work.job)}}});
    }
    post({peer, beat});
  }

  const auto durable = happens(hazards_.coordinator_crash) ? std::optional(ledger_) : std::nullopt;
  while (!in_transit_.empty() && in_transit_.begin()->first <= now_) {
    deliver(in_transit_.extract(in_transit_.begin()).mapped());
  }
  scheduler_->tick();
  scheduler_->settle();
  if (durable) {
    ledger_ = *durable;
    return start_coordinator();
  }
  for (const Letter& letter : std::exchange(unsent_, {})) post(letter);
}

bool Simulation::run(int steps) {
  while (!sweep().finished && steps-- > 0) step();
  return sweep().finished;
}

}  // namespace ksweep
