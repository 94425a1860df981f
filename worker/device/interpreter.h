// Triton's interpreter as a device. It validates, and is never timed.
#pragma once

#include "worker/device/device.h"

namespace ksweep {

Capability probe_interpreter(Workbench& bench);
std::unique_ptr<Device> open_interpreter(Workbench& bench, std::vector<BufferSpec> buffers);

}  // namespace ksweep
