#pragma once

#include "worker/host/settings.h"

namespace ksweep {

// Where the CUDA toolkit is, if the host has one.
fs::path cuda_folder(const WorkerSettings& settings);

}  // namespace ksweep
