// A device of CUDA, HIP or OpenCL, reached through a GPU process.
#pragma once

#include "worker/device/device.h"
#include "worker/host/job_context.h"

namespace ksweep {

// Waits until one of the target's devices is free, and holds it until the result is destroyed.
std::unique_ptr<Device> open_gpu(JobContext& context, const Target& target, const std::vector<BufferSpec>& buffers);

}  // namespace ksweep
