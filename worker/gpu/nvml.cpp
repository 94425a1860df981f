#include "worker/gpu/nvml.h"

#include <algorithm>
#include <utility>

#include "worker/host/library.h"

namespace ksweep {

Nvml::Nvml(const std::string& uuid) {
  const Library library({"libnvidia-ml.so.1"}, "it comes with NVIDIA's driver");
  KSWEEP_NVML_FUNCTIONS(KSWEEP_BIND)
  if (nvmlInit_v2() != 0) throw Error("NVML does not start");
  if (nvmlDeviceGetHandleByUUID(uuid.c_str(), &card_) == 0) {
    device_ = card_;
  } else if (nvmlDeviceGetHandleByUUID(("MIG" + uuid.substr(3)).c_str(), &device_) != 0 ||
             nvmlDeviceGetDeviceHandleFromMigDeviceHandle(device_, &card_) != 0) {
    throw Error("NVML does not know {}", uuid);
  }
}

std::string Nvml::driver_version() const {
  std::array<char, 81> version{};
  nvmlSystemGetDriverVersion(version.data(), version.size() - 1);
  return version.data();
}

// What a card cannot tell stays 0.
Conditions Nvml::conditions() const {
  constexpr std::pair<int, const char*> kCauses[] = {{vendor::kPowerCap, "power cap"},
                                                     {vendor::kHardwareSlowdown, "hardware slowdown"},
                                                     {vendor::kSoftwareThermal | vendor::kHardwareThermal, "heat"},
                                                     {vendor::kPowerBrake, "power brake"}};
  Conditions found;
  nvmlDeviceGetClockInfo(card_, vendor::kCoreClock, &found.core_mhz);
  nvmlDeviceGetClockInfo(card_, vendor::kMemoryClock, &found.memory_mhz);
  std::uint64_t reasons = 0;
  nvmlDeviceGetCurrentClocksThrottleReasons(card_, &reasons);
  for (const auto& [bits, cause] : kCauses) {
    if ((reasons & bits) != 0) found.throttled.emplace_back(cause);
  }
  // They are counted and not told by their ids, which in a container are those of another namespace.
  const auto count = [&](auto list) {
    std::array<vendor::NvmlProcess, 256> processes{};
    unsigned length = processes.size();
    return list(device_, &length, processes.data()) == 0 ? length : 0;
  };
  found.foreign_processes = std::max(count(nvmlDeviceGetComputeRunningProcesses_v3), 1U) - 1 +
                            count(nvmlDeviceGetGraphicsRunningProcesses_v3);
  return found;
}

}  // namespace ksweep
