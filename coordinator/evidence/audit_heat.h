#pragma once

#include "common/model/job.h"
#include "coordinator/evidence/findings.h"

namespace ksweep {

// Checks that the evidence is what a worker would have recorded for the job. Returns whether its rounds are whole, so
// that figures can be derived from it.
bool audit_heat(const HeatJob& job, const HeatEvidence& evidence, const Findings& findings);

}  // namespace ksweep
