#pragma once

#include "coordinator/schedule/dispatcher.h"
#include "coordinator/schedule/once.h"

namespace ksweep {

// Compiles each key once: across sweeps, and also while the first compile is in flight.
class Compiles {
 public:
  Compiles(Ledger& ledger, Dispatcher& dispatcher) : ledger_(ledger), dispatcher_(dispatcher) {}

  static Digest key_for(const CompileUnit& unit);

  // The outcome's answer is always a Compiled.
  void request(SweepId sweep, CompileJob job, Once<Outcome>::Use use);

 private:
  Ledger& ledger_;
  Dispatcher& dispatcher_;
  std::map<Digest, Once<Outcome>> in_flight_;
};

}  // namespace ksweep
