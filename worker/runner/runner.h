#pragma once

#include "worker/host/settings.h"

namespace ksweep {

// The main loop of a runner: reads jobs from its channel and writes their outcomes, until the channel closes. Users'
// code runs only in its children, and it takes them all with it when it ends.
void serve_jobs(const WorkerSettings& settings);

}  // namespace ksweep
