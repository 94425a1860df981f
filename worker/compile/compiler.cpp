#include "worker/compile/compiler.h"

namespace ksweep {

const Compiler& compiler_for(Language language) {
  switch (language) {
    case Language::cpp: return cpp_compiler();
    case Language::triton: return triton_compiler();
    case Language::torch: return torch_compiler();
    case Language::cuda: return cuda_compiler();
    case Language::hip: return hip_compiler();
    case Language::opencl: return opencl_compiler();
    case Language::numpy: break;
  }
  return numpy_compiler();
}

}  // namespace ksweep
