#include "worker/host/cuda_folder.h"

#include "common/base/process.h"

namespace ksweep {

fs::path cuda_folder(const WorkerSettings& settings) {
  if (const fs::path& named = settings.nvcc; !named.empty())
    return fs::weakly_canonical(named).parent_path().parent_path();
  for (const char* name : {"CUDA_HOME", "CUDA_PATH"}) {
    if (const char* stated = std::getenv(name); stated != nullptr && *stated != '\0') return fs::absolute(stated);
  }
  const fs::path nvcc = find_program("nvcc");
  return nvcc.empty() ? "/usr/local/cuda" : fs::canonical(nvcc).parent_path().parent_path();
}

}  // namespace ksweep
