#pragma once

#include "worker/measure/variant_run.h"

namespace ksweep {

// Runs the variants that are alive on inputs that are far from zero, large and tiny. A kernel may rightly have a
// narrower domain than its reference, so only a gross error counts, and only as a warning.
//
// Of a large input only a part is changed. If a variant's outputs do not show that, all of it is, provided that
// `spare_bytes` have room for a copy.
void try_other_magnitudes(const HeatJob& job, Workspace& workspace, OutputChecker& checker,
                          std::vector<VariantRun>& runs, double spare_bytes);

}  // namespace ksweep
