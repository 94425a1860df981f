#pragma once

#include <vector>

#include "worker/host/settings.h"

namespace ksweep {

// Works for the coordinator that has this folder, until SIGTERM or SIGINT. `runner_command` starts a runner.
void run_daemon(const WorkerSettings& settings, const fs::path& coordinator_directory,
                const std::vector<std::string>& runner_command);

}  // namespace ksweep
