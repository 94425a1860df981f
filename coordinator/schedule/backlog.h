// The tasks that wait for a worker, and what each sweep has had of the fleet.
#pragma once

#include <utility>

#include "coordinator/schedule/worker_registry.h"

namespace ksweep {

struct Account;

// One sweep's tasks of one kind for one worker class, the longest first.
struct Queue {
  struct LongestFirst {
    bool operator()(const TaskPtr& a, const TaskPtr& b) const {
      return std::tie(b->expected_seconds, b->effort, a->serial) < std::tie(a->expected_seconds, a->effort, b->serial);
    }
  };

  Account* account = nullptr;
  std::shared_ptr<WorkerClass> worker_class;
  std::size_t kind = 0;
  bool exclusive = false;
  double pace = 0;  // the seconds that its latest jobs took; 0 before the first
  std::set<TaskPtr, LongestFirst> tasks;

  void observe(double seconds);
  // How many jobs a slot may have waiting. None unless they are so short that it would idle between them.
  std::size_t depth() const;
  // How many go to one worker together: more than one only if they take less time than a message of their own.
  std::size_t run() const;
};

struct Account {
  SweepOptions options;
  std::uint64_t jobs = 0;                                 // on workers now
  std::uint64_t slots = 0;                                // that they take
  double recent = 0;                                      // the slots that it has held of late, on average
  std::set<std::pair<std::string, std::uint64_t>> hosts;  // that the store has
  std::map<std::tuple<std::size_t, bool, Digest>, Queue> queues;

  void charge(double slot_seconds);
  // The lowest is served first.
  std::pair<std::int64_t, double> rank() const {
    return {-std::int64_t{options.priority}, static_cast<double>(slots) + recent};
  }
};

class Backlog {
 public:
  explicit Backlog(WorkerRegistry& registry) : registry_(registry) {}

  void open(SweepId sweep, const SweepOptions& options);
  void close(SweepId sweep) { accounts_.erase(sweep); }
  std::map<SweepId, Account>& accounts() { return accounts_; }
  const std::map<SweepId, Account>& accounts() const { return accounts_; }

  // Sets the task's queue, without putting it there.
  Queue& file(Task& task);
  void push(const TaskPtr& task) { file(*task).tasks.insert(task); }
  std::vector<Queue*> waiting();
  void tick();

 private:
  WorkerRegistry& registry_;
  std::map<SweepId, Account> accounts_;
};

}  // namespace ksweep
