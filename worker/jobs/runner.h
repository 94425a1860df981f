#pragma once

#include "common/model/job.h"
#include "worker/host/job_context.h"

namespace ksweep {

using Perform = std::function<Answer(JobContext&, const Job&)>;

// The main loop of a runner: reads jobs from its channel and writes their outcomes, until the channel closes. Users'
// code runs only in its children, and it takes them all with it when it ends.
void serve_jobs(const WorkerSettings& settings, const Perform& perform);

}  // namespace ksweep
