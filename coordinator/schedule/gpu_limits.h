// What each GPU architecture can hold. The figures are from NVIDIA's CUDA C++ Programming Guide ("Compute
// Capabilities") and cuda_occupancy.h, and from ROCm's GPU specifications and LLVM's AMDGPU backend.
#pragma once

#include <array>

#include "common/model/job.h"

namespace ksweep {

// A limit of 0 is unknown, and is not checked.
struct GpuLimits {
  std::string name;  // for messages: an architecture or a device's model

  // Of one launch.
  std::uint64_t threads = 0;
  std::array<std::uint64_t, 3> block{};
  std::array<std::uint64_t, 3> grid{};
  bool grid_counts_threads = false;  // and not blocks
  std::uint64_t cluster_blocks = 0;  // the most that any GPU of the kind takes; one may take fewer
  std::uint64_t shared_bytes = 0;
  std::uint64_t tensor_memory_columns = 0;

  // Of one multiprocessor. On AMD's GPUs that is a compute unit or, with RDNA, a workgroup processor.
  std::uint64_t warp_size = 0;
  std::uint64_t resident_warps = 0;
  std::uint64_t resident_blocks = 0;
  std::uint64_t resident_shared_bytes = 0;
  std::uint64_t reserved_shared_bytes = 0;  // that the driver takes for each block
  std::uint64_t shared_granule = 1;
  // A multiprocessor has four parts. Each has this many registers for each lane, which its warps share.
  std::uint64_t lane_registers = 0;
  std::uint64_t register_granule = 1;
  std::uint64_t scalar_registers = 0;  // of each of those parts
};

// The limits for a target. Where `device` is the pin of its device, that device's architecture and own figures win.
GpuLimits limits_for(const Target& target, const Capability& device = {});

}  // namespace ksweep
