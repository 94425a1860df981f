// The real scheduler and the real workers' lease tables, on a network that loses, delays and repeats messages by a
// seed. Each step ends with a check of what must always hold.
#pragma once

#include <algorithm>
#include <random>

#include "coordinator/schedule/scheduler.h"
#include "tests/simulation/memory_store.h"
#include "tests/simulation/simulated_worker.h"

namespace ksweep {

// Chances for each message, or for each step.
struct Hazards {
  double loss = 0;
  double repetition = 0;
  double coordinator_crash = 0;
  int longest_delay = 0;
  int longest_job = 4;
};

// One case for each row, with one variant for each list of flags in it.
using Rows = std::vector<std::vector<std::vector<std::string>>>;

// Each has a variant that all share and one of its own.
Rows distinct_rows(int count, const std::string& prefix = "");

struct Order {
  SweepOptions options;
  Stage until = Stage::time;
  std::vector<std::string> targets = {"cpu"};  // that the rows take in turn
  bool has_oracle = false;
  bool has_scan = false;  // which refuses the object of the flag `suspect`
};

class Simulation final : Outbox {
 public:
  struct Start {
    std::string worker;
    std::size_t kind = 0;
    std::string subject;
  };

  explicit Simulation(std::uint64_t seed, Hazards hazards = {}, bool closed = false);

  SimulatedWorker& join(const std::string& name, std::uint32_t slots = 2);
  SimulatedWorker& worker(const std::string& name) { return workers_.at(name); }
  // These two wait for a coordinator that is down.
  SweepId submit(const Rows& rows, const Order& order = {});
  void cancel(SweepId sweep);
  void crash_coordinator(int steps_until_restart);

  void step();
  // Returns whether all sweeps ended within that many steps.
  bool run(int steps = 20000);
  // Fails the test if it never holds.
  void run_until(const std::function<bool()>& holds);

  std::uint64_t below(std::uint64_t end) { return random_() % end; }
  bool happens(double chance) { return static_cast<double>(random_() >> 11) < chance * 0x1p53; }
  Scheduler& scheduler() { return *scheduler_; }
  MemoryStore& store() { return store_; }
  const MemoryStore::SweepRows& sweep(SweepId id) const { return store_.sweeps.at(id); }
  // Why the sweep waits, in one text.
  std::string waits(SweepId sweep) const;
  // The jobs of a kind that workers began, in order.
  template <class Kind>
  std::vector<Start> started() const {
    std::vector<Start> found;
    std::ranges::copy_if(starts_, std::back_inserter(found),
                         [](const Start& start) { return start.kind == Job(Kind{}).index(); });
    return found;
  }

 private:
  struct Packet {
    std::string worker;
    bool to_worker = false;
    Message message;
  };

  void send(const std::string& route, Message message) override;
  void note(const std::string&) override {}
  void post(const Packet& packet);
  void serve(std::vector<Packet> packets);
  void check_invariants();

  std::mt19937_64 random_;
  Hazards hazards_;
  bool closed_;
  std::uint64_t now_ = 0;
  int down_steps_ = 0;
  MemoryStore store_;
  std::unique_ptr<Scheduler> scheduler_;
  std::map<std::string, SimulatedWorker> workers_;
  std::vector<Packet> unsent_;  // until the writes before them are durable
  std::multimap<std::uint64_t, Packet> in_transit_;
  std::vector<Start> starts_;
};

}  // namespace ksweep
