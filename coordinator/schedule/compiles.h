#pragma once

#include "coordinator/schedule/dispatcher.h"
#include "coordinator/schedule/once.h"

namespace ksweep {

// Compiles each key once: across sweeps, and also while the first compile is in flight. Every sweep that wants a key
// queues for it with its own priority and labels, and the first to reach a worker serves them all.
class Compiles {
 public:
  Compiles(SchedulerStore& store, Dispatcher& dispatcher) : store_(store), dispatcher_(dispatcher) {}

  static Digest key_for(const CompileJob& job);

  // The outcome's answer is always a Compiled.
  void request(SweepId sweep, CompileJob job, const Digest& history, Once<Outcome>::Use use);
  // Call it once the dispatcher has closed the sweep.
  void close(SweepId sweep);

 private:
  struct Waiter {
    TaskPtr task;
    Once<Outcome> outcome;
  };

  struct PendingCompile {
    std::map<SweepId, Waiter> waiters;
    SweepId served = 0;  // the one whose task has reached a worker
  };

  void requeue(const Digest& key);
  void finish(SweepId sweep, const Digest& key, const Digest& whole, Task::Result result);

  SchedulerStore& store_;
  Dispatcher& dispatcher_;
  std::map<Digest, PendingCompile> pending_;
};

}  // namespace ksweep
