#include "worker/backends/devices.h"

#include "worker/backends/cpu.h"
#include "worker/backends/gpu.h"
#include "worker/backends/interpreter.h"
#include "worker/backends/python_calls.h"
#include "worker/gpu/discovery.h"

namespace ksweep {

Capability probe_device(JobContext& context, const Target& target) {
  if (target.is_interpreter()) return probe_interpreter(context);
  if (target.kind() == TargetKind::any_gpu) return describe_all_gpus(context);
  if (!target.is_cpu()) return describe_gpus(usable_gpus(context, target));
  Capability device = probe_cpu(context);
  if (!target.accepts_model(device.description)) throw Error("its device is {}", device.description);
  return device;
}

std::unique_ptr<Device> open_device(JobContext& context, const Target& target, std::vector<BufferSpec> buffers,
                                    const DeviceOptions& options) {
  if (options.has_python_calls) {
    auto device = open_device(context, target, buffers, {options.threads, options.timed});
    return with_python_calls(context, target, std::move(device), std::move(buffers), options.threads);
  }
  if (target.is_interpreter()) return open_interpreter(context, std::move(buffers));
  if (!target.is_cpu()) return open_gpu(context, target, buffers);
  return open_cpu(context, std::move(buffers), options);
}

}  // namespace ksweep
