#pragma once

#include "worker/measure/trial.h"

namespace ksweep {

// Times the trials that are alive together, in each of the job's modes, and adds the series to the evidence. If one
// drops out, the others start again.
void race(const HeatJob& job, std::vector<Trial>& trials, Workspace& workspace, Variations& variations,
          HeatEvidence& evidence);

}  // namespace ksweep
