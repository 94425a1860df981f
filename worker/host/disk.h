#pragma once

#include "worker/host/settings.h"

namespace ksweep {

// Throws Error, with the cause, if the worker's folder cannot take what a job writes.
void check_disk(const WorkerSettings& settings);

}  // namespace ksweep
