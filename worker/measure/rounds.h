#pragma once

#include "worker/measure/variant_run.h"

namespace ksweep {

// Times the variants that are alive together, in each of the job's modes, and adds the series to the evidence. If one
// drops out, the others start again.
void time_variants(const HeatHost& host, const HeatJob& job, std::vector<VariantRun>& runs, Workspace& workspace,
                   Variations& variations, HeatEvidence& evidence);

}  // namespace ksweep
