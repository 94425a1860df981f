// What a cubin or an hsaco says of its kernels.
#pragma once

#include "common/model/job.h"
#include "worker/objects/elf_file.h"

namespace ksweep {

struct GpuKernel {
  std::string symbol;
  std::vector<std::uint32_t> parameter_sizes;  // without those that the driver adds
  std::vector<Resource> resources;
};

// The major version of the toolkit that built a cubin. Before CUDA 13, and for any other file, it is 0.
int cuda_toolkit_of(const ElfFile& elf);

// None for any other file.
std::vector<GpuKernel> gpu_kernels(const ElfFile& elf);

}  // namespace ksweep
