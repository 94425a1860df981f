#pragma once

#include <cstdlib>

#include "common/base/files.h"

namespace ksweep {

// Where ROCm would be.
inline fs::path rocm_folder() {
  const char* stated = std::getenv("ROCM_PATH");
  return stated != nullptr && *stated != '\0' ? stated : "/opt/rocm";
}

}  // namespace ksweep
