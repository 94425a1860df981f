// How each kind of job is done.
#pragma once

#include "common/model/job.h"
#include "worker/host/job_context.h"

namespace ksweep {

// Throws where the job could not be done, for a reason that is not its kernel's.
Answer perform_job(JobContext& context, const Job& job);

// Throws Error if a toolchain that the job used fails on what is known to be right, or is not the one that it names.
void check_tools(JobContext& context, const Job& job);

}  // namespace ksweep
