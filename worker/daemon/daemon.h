#pragma once

#include "common/net/link.h"
#include "worker/host/settings.h"

namespace ksweep {

// Takes the worker's folder, and then works for the coordinator that `enrol` gives, until it is drained or interrupted.
// `runner_command` starts a runner. Throws Error if the coordinator will not have it.
void run_daemon(WorkerSettings settings, const std::function<Destination()>& enrol,
                const std::vector<std::string>& runner_command);

}  // namespace ksweep
