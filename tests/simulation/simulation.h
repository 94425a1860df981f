// The real scheduler among simulated workers, on a network that loses, delays and repeats messages by a seed.
#pragma once

#include <random>

#include "coordinator/schedule/scheduler.h"
#include "tests/simulation/memory_ledger.h"

namespace ksweep {

// Chances for each message, or for each step.
struct Hazards {
  double loss = 0;
  double repetition = 0;
  double coordinator_crash = 0;
  int longest_delay = 0;
};

// It compiles a program to an object named by its first flag. The flag `error` fails, and `lethal` kills the runner.
struct SimulatedWorker {
  struct Work {
    Job job;
    int steps_left = 0;
  };

  Host host;
  std::string toolchain = "c++ 1";
  bool silent = false;
  std::map<Lease, Work> leases;

  Answer answer(const Job& job) const;
};

class Simulation final : Outbox {
 public:
  explicit Simulation(std::uint64_t seed, Hazards hazards = {}, bool closed = false);

  SimulatedWorker& join(const Peer& name, std::uint32_t slots = 2);
  // One case for each row, with one variant for each list of flags in it.
  void submit(const std::vector<std::vector<std::vector<std::string>>>& cases);
  void step();
  // Returns whether the sweep finished within that many steps.
  bool run(int steps = 5000);

  const MemoryLedger::SweepRows& sweep() const { return ledger_.sweeps.at(sweep_); }
  // Jobs of a kind that workers began.
  template <class Kind>
  int started() const {
    return started_[Job(Kind{}).index()];
  }
  // Called whenever a worker begins a job.
  std::function<void(const SimulatedWorker&)> on_start = [](const SimulatedWorker&) {};

 private:
  struct Letter {
    Peer worker;
    Message message;
  };

  void send(const Peer& peer, Message message) override;
  bool happens(double chance) { return std::bernoulli_distribution(chance)(random_); }
  void post(const Letter& letter);
  void deliver(const Letter& letter);
  void start_coordinator();

  std::mt19937_64 random_;
  Hazards hazards_;
  bool closed_;
  std::uint64_t now_ = 0;
  MemoryLedger ledger_;
  std::unique_ptr<Scheduler> scheduler_;
  std::map<Peer, SimulatedWorker> workers_;
  std::vector<Letter> unsent_;  // until the writes before them are durable
  std::multimap<std::uint64_t, Letter> in_transit_;
  Plan plan_;
  Peer client_;
  SweepId sweep_ = 0;
  std::array<int, std::variant_size_v<Job>> started_{};
};

}  // namespace ksweep
