// The host's files that confined code may use.
#pragma once

#include "worker/host/settings.h"

namespace ksweep {

// The system's programs and libraries, the worker's toolchains, and what the settings add. No state folder is in them.
std::vector<fs::path> readable_in_sandbox(const WorkerSettings& settings);

// /dev/null and its like, and the GPUs that are there now.
std::vector<fs::path> devices_in_sandbox();

}  // namespace ksweep
