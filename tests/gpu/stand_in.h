// A strict stand-in for libcuda, libamdhip64, libhiprtc and NVML. It runs no code object: stand_in_kernels.cpp has what
// each kernel of the tests does. Its settings are variables of the environment:
//
// - STAND_IN: a folder, where it writes `violations`, `launches`, `graphs` and `traffic`, and keeps which devices are
// broken.
// - STAND_IN_VENDOR: `amd` or `nvidia`.
// - STAND_IN_GPUS: 1, the default, or 2.
// - STAND_IN_VERSION: the driver's number. The defaults are CUDA 13.0 and HIP 6.4.
// - STAND_IN_CAPABILITY: 90 by default. With any other, a block may have 99 KiB of shared memory.
// - STAND_IN_NAME: the model's name, if it is set.
// - STAND_IN_FAILS: a function that fails, by its name in vendor_api.h.
// - STAND_IN_TROUBLE: if set, NVML reports throttling, a moving clock and another process.
// - STAND_IN_BUSY: if set, another process has the device in exclusive mode.
// - STAND_IN_BLIND: if set, the fingerprint kernel misses the last word.
// - STAND_IN_MIG: if set, the device is a MIG instance.
//
// Its clock is made up. A kernel takes 25 us, or 40 us after a flush, and an event 1 us. Work that did not wait in a
// blocked queue comes 7 us late. `fused_moe_kernel` takes only 15 us in blocks of 256 threads.
#pragma once

#include <cstring>
#include <filesystem>
#include <functional>
#include <string>

#include "worker/gpu/vendor_api.h"

namespace stand_in {

using ksweep::vendor::Address;
// Returns the device's error, or 0.
using Work = std::function<int()>;

// What cuTensorMapEncodeTiled was given.
struct TensorMap {
  Address address;
  int type;
  std::array<std::uint64_t, 2> shape;
  std::uint64_t stride;
  std::array<std::uint32_t, 2> box;
};

struct Arguments {
  void** pointers;

  template <class T>
  T at(int position) const {
    T value;
    std::memcpy(&value, pointers[position], sizeof value);
    return value;
  }
};

// Ends the process unless it holds.
void require(bool holds, const std::string& what);
std::filesystem::path file(const std::string& name);
bool is_hip();
int current_device();
// The host's view of device memory.
void* reach(Address address, std::size_t bytes);

// Reads the arguments now, as a driver does. `calls` counts those of the module.
Work bind_kernel(const std::string& symbol, Arguments arguments, int& calls);

}  // namespace stand_in
