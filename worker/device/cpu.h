#pragma once

#include "worker/device/device.h"

namespace ksweep {

Capability probe_cpu(Workbench& bench);
std::unique_ptr<Device> open_cpu(Workbench& bench, std::vector<BufferSpec> buffers, const DeviceOptions& options);

}  // namespace ksweep
