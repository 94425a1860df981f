#pragma once

#include "coordinator/evidence/audit.h"
#include "coordinator/evidence/evidence_reader.h"

namespace ksweep {

// Checks one sweep's evidence, and its objects and logs in the audit's folder. What it derives is of use only if the
// reading is still whole.
MergeSource audit_sweep(EvidenceReader& reader, Audit& audit, const CaseVisit& visit);

}  // namespace ksweep
