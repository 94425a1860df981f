// Chooses the kind of device that serves a target.
#pragma once

#include "common/model/job.h"
#include "worker/device/device.h"
#include "worker/host/job_context.h"

namespace ksweep {

// Throws Error if the host has no device for the target.
Capability probe_device(JobContext& context, const Target& target);

std::unique_ptr<Device> open_device(JobContext& context, const Target& target, std::vector<BufferSpec> buffers,
                                    const DeviceOptions& options);

}  // namespace ksweep
