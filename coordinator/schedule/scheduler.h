// The coordinator's state machine: events go in, and writes to the ledger and messages come out.
#pragma once

#include "coordinator/schedule/sweep.h"

namespace ksweep {

class Scheduler {
 public:
  Scheduler(Ledger& ledger, Outbox& outbox, bool closed)
      : ledger_(ledger), outbox_(outbox), dispatcher_(ledger, outbox, closed), compiles_(ledger, dispatcher_) {}

  // A client that repeats its submission is told the progress of the same sweep.
  void handle(const Peer& peer, const Submit& submit);
  void handle(const Peer& peer, const Heartbeat& beat) { dispatcher_.on_heartbeat(peer, beat); }
  void handle(const Peer& peer, Finished finished) { dispatcher_.on_finished(peer, std::move(finished)); }
  void tick() { dispatcher_.on_tick(); }

  // Draws the consequences of the events so far. Call it after each group of them.
  void settle();

 private:
  Ledger& ledger_;
  Outbox& outbox_;
  Dispatcher dispatcher_;
  Compiles compiles_;
  std::map<SweepId, Sweep> sweeps_;   // those that are running
  std::map<Peer, Progress> clients_;  // with what each was last told
};

}  // namespace ksweep
