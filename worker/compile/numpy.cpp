// Python oracles and checks are not compiled. Resolving one hashes the host's modules and files that its flags name, so
// that a gate can tell whether they have changed.
#include "worker/compile/python_compiler.h"

namespace ksweep {
namespace {

class NumpyCompiler : public PythonCompiler {
 public:
  Toolchain probe(Workbench& bench, const std::string& /*target*/) const override {
    return probe_python_package(bench, "numpy");
  }

  void check(Workbench& /*bench*/, const std::string& /*target*/) const override {}

 private:
  Compiled finish(Workbench& /*bench*/, const CompileJob& /*job*/, const Json& /*built*/,
                  const fs::path& /*output*/) const override {
    throw Error("a Python oracle is not compiled");
  }
};

}  // namespace

const Compiler& numpy_compiler() {
  static const NumpyCompiler compiler;
  return compiler;
}

}  // namespace ksweep
