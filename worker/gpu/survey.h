// Which of the host's GPUs serve a target.
#pragma once

#include "worker/gpu/platform.h"

namespace ksweep {

// Those of one model that are not benched. Throws Error, saying why, if there are none.
std::vector<GpuInfo> usable_gpus(Workbench& bench, const std::string& target);
Capability describe_gpus(const std::vector<GpuInfo>& gpus);
// For `ksweep workers`. Throws Error if there are none.
Capability describe_all_gpus(Workbench& bench);

// A device that has failed its probe is left out for a while, and must pass one before it is used again.
void bench_gpu(const Workbench& bench, const GpuInfo& gpu, const std::string& reason);
bool was_benched(const Workbench& bench, const GpuInfo& gpu);
void clear_gpu(const Workbench& bench, const GpuInfo& gpu);

}  // namespace ksweep
