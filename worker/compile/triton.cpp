#include "common/base/key.h"
#include "common/codec/keys.h"
#include "common/codec/stored_json.h"
#include "common/helper/helper.h"
#include "worker/compile/python_compiler.h"
#include "worker/objects/resources.h"

namespace ksweep {
namespace {

class TritonCompiler : public PythonCompiler {
 public:
  Toolchain probe(JobContext& context, const Target& target) const override {
    const std::string architecture(target.architecture());
    const Toolchain triton = probe_python_package(context, "triton");
    return {key_of("triton 1", triton.identity, architecture), triton.description, architecture};
  }

  void check(JobContext& context, const Target& target) const override {
    const TempDir output(context.scratch());
    const auto reply = context.python(tool_for({Language::triton, target}))
                           .call("check", {{"target", target.architecture()}, {"output", output.path().native()}}, 300);
    if (!reply.error.empty()) throw Error("Triton does not work for {}: {}", target.text(), reply.error);
  }

 private:
  Compiled finish(JobContext& context, const CompileJob& /*job*/, const Json& built,
                  const fs::path& output) const override {
    if (!built.contains("extension")) {
      return {.info = launch_info_from(built.at("metadata")),
              .resources = {{"shared_bytes", built.at("metadata").at("shared")}}};
    }
    const std::string object = read_file(output / "object");
    return {.object = context.blobs().put(object),
            .extension = built.at("extension"),
            .bytes = object.size(),
            .symbol = built.at("symbol"),
            .info = launch_info_from(built.at("metadata")),
            .resources = resources_of(object, built.at("symbol"), built.at("metadata").value("shared", 0))};
  }
};

}  // namespace

const Compiler& triton_compiler() {
  static const TritonCompiler compiler;
  return compiler;
}

}  // namespace ksweep
