#include "worker/device/device.h"

#include "common/error.h"
#include "worker/device/cpu.h"
#include "worker/device/interpreter.h"

namespace ksweep {
namespace {

void require_cpu(const std::string& target) {
  if (architecture_of(target) != "cpu") {
    throw Error(
        "this release of ksweep runs kernels on CPUs only; use `--until compile` for {}, or `--target interpreter`",
        target);
  }
}

}  // namespace

Capability probe_device(Workbench& bench, const std::string& target) {
  if (is_interpreter(target)) return probe_interpreter(bench);
  require_cpu(target);
  Capability device = probe_cpu(bench);
  if (const std::size_t colon = target.find(':');
      colon != std::string::npos && device.description.find(target.substr(colon + 1)) == std::string::npos) {
    throw Error("its device is {}", device.description);
  }
  return device;
}

std::unique_ptr<Device> open_device(Workbench& bench, const std::string& target, std::vector<BufferSpec> buffers,
                                    const DeviceOptions& options) {
  if (is_interpreter(target)) return open_interpreter(bench, std::move(buffers));
  require_cpu(target);
  return open_cpu(bench, std::move(buffers), options);
}

}  // namespace ksweep
