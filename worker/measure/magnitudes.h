#pragma once

#include "worker/measure/trial.h"

namespace ksweep {

// Runs the trials that are alive on inputs that are far from zero, large and tiny. A kernel may rightly have a narrower
// domain than its reference, so only a gross error counts, and only as a warning.
void try_other_magnitudes(const HeatJob& job, Workspace& workspace, Referee& referee, std::vector<Trial>& trials);

}  // namespace ksweep
