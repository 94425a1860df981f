#pragma once

#include "common/model/job.h"
#include "worker/device/device.h"
#include "worker/host/job_context.h"

namespace ksweep {

Capability probe_cpu(JobContext& context);
std::unique_ptr<Device> open_cpu(JobContext& context, std::vector<BufferSpec> buffers, const DeviceOptions& options);

}  // namespace ksweep
