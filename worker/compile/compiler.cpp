#include "worker/compile/compiler.h"

namespace ksweep {

const Compiler& compiler_for(Language language) {
#define KSWEEP_COMPILER(name, ...) name##_compiler,
  constexpr std::array kCompilers = {KSWEEP_LANGUAGES(KSWEEP_COMPILER)};
#undef KSWEEP_COMPILER
  return kCompilers.at(static_cast<std::size_t>(language))();
}

}  // namespace ksweep
