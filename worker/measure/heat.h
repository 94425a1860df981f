#pragma once

#include "worker/host/workbench.h"

namespace ksweep {

// Validates and times a job's entrants. Whatever they or their oracle do is in the evidence; it throws only where the
// worker is at fault.
HeatEvidence run_heat(Workbench& bench, const HeatJob& job);

}  // namespace ksweep
