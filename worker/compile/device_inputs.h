#pragma once

#include "worker/compile/build_inputs.h"

namespace ksweep {

// What a CUDA, HIP or OpenCL build may read of the host. NVRTC and OpenCL cannot say, so this follows every name in a
// preprocessor line through every folder that might be searched, and lists each file that it finds.
BuildInputs inputs_of_device_build(const SourceTree& sources, const std::vector<std::string>& flags,
                                   const std::vector<fs::path>& own_folders);

}  // namespace ksweep
