// Which of the host's GPUs serve a target.
#pragma once

#include "common/model/job.h"
#include "worker/gpu/platform.h"
#include "worker/host/job_context.h"

namespace ksweep {

// Those of one model that are not suspended. Throws Error, saying why, if there are none.
std::vector<GpuInfo> usable_gpus(JobContext& context, const Target& target);
Capability describe_gpus(const std::vector<GpuInfo>& gpus);
// For `ksweep workers`. Throws Error if there are none.
Capability describe_all_gpus(JobContext& context);

// A device that has failed its probe is left out for a while, and must pass one before it is used again.
void suspend_gpu(const JobContext& context, const GpuInfo& gpu, const std::string& reason);
bool was_suspended(const JobContext& context, const GpuInfo& gpu);
void clear_gpu(const JobContext& context, const GpuInfo& gpu);

}  // namespace ksweep
