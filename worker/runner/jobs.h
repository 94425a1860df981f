// How each kind of job is done.
#pragma once

#include "common/job.h"
#include "worker/host/workbench.h"

namespace ksweep {

// Throws where the job could not be done, for a reason that is not its kernel's.
Answer perform_job(Workbench& bench, const Job& job);

// Throws Error if a toolchain that the job used fails on what is known to be right, or is not the one that it names.
void check_tools(Workbench& bench, const Job& job);

}  // namespace ksweep
