#pragma once

#include "worker/measure/heat_host.h"

namespace ksweep {

// The case needs more memory than this worker may use.
class TooLarge : public Error {
 public:
  using Error::Error;
};

// Validates and times a job's variants. Whatever they or their oracle do is in the evidence; it throws only where the
// worker is at fault.
HeatEvidence run_heat(HeatHost& host, const HeatJob& job);

}  // namespace ksweep
