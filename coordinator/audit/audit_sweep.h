#pragma once

#include "coordinator/audit/audit.h"
#include "coordinator/audit/reading.h"

namespace ksweep {

// Checks one sweep's evidence, and its objects and logs in the audit's folder. What it derives is of use only if the
// reading is still whole.
MergeSource audit_sweep(Reading& reading, Audit& audit, const CaseVisit& visit);

}  // namespace ksweep
