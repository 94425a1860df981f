// Runs the user's oracle or check, in a process that no kernel and no other case has touched.
#pragma once

#include "worker/measure/compare.h"
#include "worker/measure/inputs.h"
#include "worker/measure/native_oracle.h"

namespace ksweep {

// The outputs for the inputs that the workspace's images hold.
Outputs run_oracle(HeatHost& host, const HeatJob& job, const Workspace& workspace, NativeOracle& native, Draw draw,
                   double timeout_seconds);

// Throws ReferenceFailure if the oracle has left poison in that output, or has computed from some.
void require_no_poison(const HeatJob& job, const Expected& output);

// The outputs of a run in the tensors' own dtypes, widened. Nothing if the oracle cannot run in those.
std::optional<Outputs> run_oracle_in_own_dtypes(HeatHost& host, const HeatJob& job, const Workspace& workspace,
                                                Draw draw, double timeout_seconds);

// Why the check refuses the outputs that are on the device, if it does.
std::optional<std::string> run_check(HeatHost& host, const HeatJob& job, Workspace& workspace, Draw draw);

}  // namespace ksweep
