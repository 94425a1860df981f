#pragma once

#include "worker/device/device.h"
#include "worker/host/job_context.h"

namespace ksweep {

// The device, which now also runs variants that call a Python function. Those get a second copy of each buffer, with
// the same guards and content.
std::unique_ptr<Device> with_python_calls(JobContext& context, const Target& target, std::unique_ptr<Device> device,
                                          std::vector<BufferSpec> buffers, std::uint32_t threads);

}  // namespace ksweep
