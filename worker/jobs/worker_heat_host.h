#pragma once

#include "worker/host/job_context.h"
#include "worker/measure/heat_host.h"

namespace ksweep {

// The worker's own devices, clock and Python, for one heat. While the result lives, the calls of a Python oracle or
// check share one process, which no kernel and no other case has touched.
std::unique_ptr<HeatHost> worker_heat_host(JobContext& context, const HeatJob& job);

}  // namespace ksweep
