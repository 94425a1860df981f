// Triton's interpreter as a device. It validates, and is never timed.
#pragma once

#include "common/model/job.h"
#include "worker/device/device.h"
#include "worker/host/job_context.h"

namespace ksweep {

Capability probe_interpreter(JobContext& context);
std::unique_ptr<Device> open_interpreter(JobContext& context, std::vector<BufferSpec> buffers);

}  // namespace ksweep
