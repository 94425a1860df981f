#include "worker/device/device.h"

#include "common/error.h"
#include "worker/device/cpu.h"
#include "worker/device/gpu.h"
#include "worker/device/interpreter.h"
#include "worker/gpu/survey.h"

namespace ksweep {

Capability probe_device(Workbench& bench, const std::string& target) {
  if (is_interpreter(target)) return probe_interpreter(bench);
  if (target == kAnyGpu) return describe_all_gpus(bench);
  if (architecture_of(target) != "cpu") return describe_gpus(usable_gpus(bench, target));
  Capability device = probe_cpu(bench);
  if (!is_of_model(target, device.description)) throw Error("its device is {}", device.description);
  return device;
}

std::unique_ptr<Device> open_device(Workbench& bench, const std::string& target, std::vector<BufferSpec> buffers,
                                    const DeviceOptions& options) {
  if (is_interpreter(target)) return open_interpreter(bench, std::move(buffers));
  if (architecture_of(target) != "cpu") return open_gpu(bench, target, std::move(buffers));
  return open_cpu(bench, std::move(buffers), options);
}

}  // namespace ksweep
