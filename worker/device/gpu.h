// A device of CUDA, HIP or OpenCL, reached through a keeper.
#pragma once

#include "worker/device/device.h"

namespace ksweep {

// Waits until one of the target's devices is free, and holds it until the result is destroyed.
std::unique_ptr<Device> open_gpu(Workbench& bench, const std::string& target, std::vector<BufferSpec> buffers);

}  // namespace ksweep
