#pragma once

#include "common/error.h"
#include "worker/host/workbench.h"

namespace ksweep {

// The case needs more memory than this worker may use.
class TooLarge : public Error {
 public:
  using Error::Error;
};

// Validates and times a job's entrants. Whatever they or their oracle do is in the evidence; it throws only where the
// worker is at fault.
HeatEvidence run_heat(Workbench& bench, const HeatJob& job);

}  // namespace ksweep
