// The C++ that torch.compile generates, behind an entry that has the launch's signature, built like any other kernel.
#include "common/key.h"
#include "worker/compile/host_cxx.h"
#include "worker/compile/python_compiler.h"

namespace ksweep {
namespace {

class TorchCompiler : public PythonCompiler {
 public:
  Toolchain probe(Workbench& bench, const std::string& /*target*/) const override {
    const Toolchain torch = probe_python_package(bench, "torch");
    const Toolchain cxx = probe_cxx(bench);
    // Objects name torch's libraries by their path, which follows from the interpreter's.
    return {key_of("torch 1", torch.identity, cxx.identity, bench.settings().python),
            torch.description + " with " + cxx.description, cxx.instruction_set};
  }

  void check(Workbench& bench, const std::string& /*target*/) const override { check_cxx(bench); }

 private:
  Compiled finish(Workbench& bench, const CompileJob& job, const Json& built, const fs::path& output) const override {
    std::vector<std::string> arguments = default_cxx_flags("kernel.cpp");
    arguments.insert(arguments.end(), {"kernel.cpp", "-x", "none"});
    for (const Json& flag : built.at("flags")) arguments.push_back(flag);
    arguments.insert(arguments.end(), job.unit.program.flags.begin(), job.unit.program.flags.end());
    Compiled compiled = build_shared_object(bench, arguments, output, job.timeout_seconds);
    compiled.symbol = built.at("symbol");
    compiled.exports.clear();
    compiled.scratch = from_json<std::vector<Tensor>>(built.at("scratch"));
    return compiled;
  }
};

}  // namespace

const Compiler& torch_compiler() {
  static const TorchCompiler compiler;
  return compiler;
}

}  // namespace ksweep
