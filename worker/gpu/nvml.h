#pragma once

#include "common/model/evidence.h"
#include "worker/gpu/vendor_api.h"

namespace ksweep {

// Reads the state of one of NVIDIA's GPUs, and never changes it.
class Nvml {
 public:
  // Throws Error if the host lacks NVML, or NVML does not know the device.
  explicit Nvml(const std::string& uuid);

  std::string driver_version() const;
  // For a process that has a context on the device.
  Conditions conditions() const;

 private:
  using Handle = vendor::Handle;

  KSWEEP_NVML_FUNCTIONS(KSWEEP_POINTER)
  Handle device_ = nullptr;
  Handle card_ = nullptr;  // the same, unless the device is a MIG instance, which has no clocks of its own
};

}  // namespace ksweep
