// Python oracles and checks are not compiled. Resolving one hashes the host's modules and files that its flags name, so
// that a gate can tell whether they have changed.
#include "common/codec/json.h"
#include "worker/compile/python_compiler.h"

namespace ksweep {
namespace {

class NumpyCompiler : public PythonCompiler {
 public:
  Toolchain probe(JobContext& context, const Target& /*target*/) const override {
    return probe_python_package(context, "numpy");
  }

  void check(JobContext& /*context*/, const Target& /*target*/) const override {}

 private:
  Compiled finish(JobContext& /*context*/, const CompileJob& /*job*/, const Json& /*built*/,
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
