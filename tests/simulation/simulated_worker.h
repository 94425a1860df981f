#pragma once

#include <set>

#include "worker/daemon/lease_table.h"

namespace ksweep {

constexpr int kStepsInTick = 2;

// What a job is about: the first flag of the program that it compiles, or its last variant's symbol.
std::string subject_of(const Job& job);

// The real LeaseTable, with made-up work. It compiles a program to an object named by its first flag, and some flags do
// more: `error` fails, `lethal` kills the runner, `killer` kills the whole worker, `large` needs a memory limit of 2,
// and a number of steps after `@` is how long the compile takes.
class SimulatedWorker final : LeaseTable::Callbacks {
 public:
  struct Work {
    Job job;
    int steps = 0;
    int steps_left = 0;
  };

  Profile profile;
  std::string toolchain = "c++ 1";  // each is empty if it has none
  std::string gpu;
  std::uint32_t gpus = 1;
  bool disk_is_full = false;
  bool has_other_headers = false;
  bool runners_die = false;  // in each compile
  int frozen_steps = 0;      // it does nothing, and its messages wait for it
  int cut_off_steps = 0;     // it works on, and its messages are lost
  int dead_steps = 0;        // until it starts again
  std::map<Lease, Work> running;

  std::function<void(Message)> post;
  // Returns how many steps the job takes, unless the job says.
  std::function<int(const Job&)> on_start;

  void receive(Message message);
  void step();
  void kill(int steps_until_restart);
  void drain();
  bool is_up() const { return leases_.has_value(); }

 private:
  void send(Message message) override;
  bool has_inputs(Lease, const Job&) override { return true; }
  void start(Lease lease, const Job& job) override;
  void stop(Lease lease) override;
  Aborted explain(const std::string& error) override { return {error}; }

  Capability capability(const Need& need) const;
  Answer answer(const Job& job) const;

  std::optional<LeaseTable> leases_;
  std::vector<Message> inbox_;
  std::set<Lease> started_;
  int steps_up_ = 0;
};

}  // namespace ksweep
