#include "worker/compile/compiler.h"

#include "common/error.h"

namespace ksweep {

const Compiler& compiler_for(Language language) {
  switch (language) {
    case Language::cpp: return cpp_compiler();
    case Language::triton: return triton_compiler();
    case Language::torch: return torch_compiler();
    default: throw Error("this release of ksweep cannot build {} kernels", name_of(language));
  }
}

}  // namespace ksweep
