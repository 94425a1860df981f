// An oracle in torch is not compiled. Resolving one hashes the host's modules and files that its flags name, so that a
// gate can tell whether they have changed.
#include "common/codec/stored_json.h"
#include "worker/compile/python_compiler.h"
#include "worker/host/torch_process.h"

namespace ksweep {
namespace {

class TorchOracles : public Compiler {
 public:
  Toolchain probe(JobContext& context, const Target& /*target*/) const override {
    return probe_python_package(context, "torch");
  }

  void check(JobContext& context, const Target& target) const override { python_compiler().check(context, target); }

  Dependencies resolve(JobContext& context, const ResolveJob& job, const BuildRequest& request,
                       const SourceTree& /*sources*/) const override {
    const auto reply = TorchProcess(context).call("host_uses.sha256_of", request.program.flags, job.timeout_seconds);
    if (!reply.error.empty()) return {.failure = Failure{Status::compile_error, reply.error}};
    return {.program = request.program, .is_incomplete = true, .runtime_files = from_json<Digest>(reply.value)};
  }

  Compiled compile(JobContext& /*context*/, const CompileJob& /*job*/, const SourceTree& /*sources*/) const override {
    throw Error("a Python oracle is not compiled");
  }
};

}  // namespace

const Compiler& torch_oracle_compiler() {
  static const TorchOracles compiler;
  return compiler;
}

}  // namespace ksweep
