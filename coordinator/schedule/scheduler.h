// The coordinator's state machine: events go in, and writes to the store and messages come out.
#pragma once

#include "coordinator/schedule/sweep.h"

namespace ksweep {

class Scheduler {
 public:
  // Unless it is `closed`, it takes up the fleet's unfinished sweeps.
  Scheduler(SchedulerStore& store, Outbox& outbox, bool closed);

  // For workers' messages, and what concerns one worker.
  Dispatcher& dispatcher() { return dispatcher_; }

  // For a sweep that the store has. Nothing happens if it is running already.
  void start(OpenSweep sweep);
  // For a sweep that the store has as running.
  void cancel(SweepId sweep, const std::string& reason);
  // Null unless it is running here.
  const Sweep* find(SweepId sweep) const;

  // About once a second.
  void tick();
  // Ends the sweeps whose budget has run out.
  void set_time(double unix_seconds);

  // Does the work that the events so far call for; call it after each group of them. Returns true if it should be
  // called again without waiting for an event.
  bool settle();
  // Brings the store's counts up to its cases, as settle() does too. One of them must precede each commit.
  void tally();

 private:
  void end(SweepId sweep, SweepState state, const std::string& cut_short);

  SchedulerStore& store_;
  Outbox& outbox_;
  Dispatcher dispatcher_;
  Compiles compiles_;
  std::map<SweepId, Sweep> sweeps_;
};

}  // namespace ksweep
