#pragma once

#include "coordinator/schedule/dispatcher.h"
#include "coordinator/schedule/once.h"

namespace ksweep {

// Runs each of one sweep's scans once on each code object. No verdict serves another sweep, as the program that a host
// has may have changed.
class Scanner {
 public:
  Scanner(SweepId sweep, SchedulerStore& store, Dispatcher& dispatcher)
      : sweep_(sweep), store_(store), dispatcher_(dispatcher) {}

  void request(ScanJob job, Once<Scanned>::Use use);

 private:
  SweepId sweep_;
  SchedulerStore& store_;
  Dispatcher& dispatcher_;
  std::map<Digest, Once<Scanned>> pending_;
};

}  // namespace ksweep
