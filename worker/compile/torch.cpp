// The C++ that torch.compile generates, behind an entry that has the launch's signature, built like any other kernel.
#include <algorithm>

#include "common/base/key.h"
#include "common/codec/json.h"
#include "common/codec/keys.h"
#include "common/codec/stored_json.h"
#include "worker/compile/build_inputs.h"
#include "worker/compile/host_cxx.h"
#include "worker/compile/python_compiler.h"

namespace ksweep {
namespace {

class TorchCompiler : public PythonCompiler {
 public:
  Toolchain probe(JobContext& context, const Target& /*target*/) const override {
    const Toolchain torch = probe_python_package(context, "torch");
    const Toolchain cxx = probe_cxx(context);
    // Objects name torch's libraries by their path, which follows from the interpreter's.
    return {key_of("torch 1", torch.identity, cxx.identity, context.settings().python),
            torch.description + " with " + cxx.description, cxx.instruction_set};
  }

  void check(JobContext& context, const Target& /*target*/) const override { check_cxx(context); }

  Dependencies resolve(JobContext& context, const ResolveJob& job, const BuildRequest& request,
                       const SourceTree& sources) const override {
    Dependencies found = PythonCompiler::resolve(context, job, request, sources);
    if (found.failure) return found;
    const std::vector<std::string>& flags = request.program.flags;
    // There is no source yet, so the preprocessor cannot say which of the user's headers it would read.
    found.is_incomplete = std::ranges::any_of(
        flags, [](const std::string& flag) { return flag.starts_with("-I") || flag.starts_with("-i"); });
    settle(context, inputs_of_flags(context, flags, sources.directory(), job.timeout_seconds), found);
    return found;
  }

 private:
  Compiled finish(JobContext& context, const CompileJob& job, const Json& built,
                  const fs::path& output) const override {
    std::vector<std::string> arguments = default_cxx_flags("kernel.cpp");
    arguments.insert(arguments.end(), {"kernel.cpp", "-x", "none"});
    for (const Json& flag : built.at("flags")) arguments.push_back(flag);
    arguments.insert(arguments.end(), job.unit.program.flags.begin(), job.unit.program.flags.end());
    Compiled compiled = build_shared_object(context, arguments, output, job.timeout_seconds);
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
