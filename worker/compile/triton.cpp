#include "common/key.h"
#include "common/python_helper.h"
#include "worker/compile/python_compiler.h"
#include "worker/compile/resources.h"

namespace ksweep {
namespace {

class TritonCompiler : public PythonCompiler {
 public:
  Toolchain probe(Workbench& bench, const std::string& target) const override {
    const std::string architecture(architecture_of(target));
    const Toolchain triton = probe_python_package(bench, "triton");
    return {key_of("triton 1", triton.identity, architecture), triton.description, architecture};
  }

  void check(Workbench& bench, const std::string& target) const override {
    const TempDir output(bench.scratch());
    const auto reply =
        bench.python(tool_for({Language::triton, target}))
            .call("check", {{"target", architecture_of(target)}, {"output", output.path().native()}}, 300);
    if (!reply.error.empty()) throw Error("Triton does not work for {}: {}", target, reply.error);
  }

 private:
  Compiled finish(Workbench& bench, const CompileJob& /*job*/, const Json& built,
                  const fs::path& output) const override {
    const std::string object = read_file(output / "object");
    return {.object = bench.blobs().put(object),
            .extension = built.at("extension"),
            .bytes = object.size(),
            .symbol = built.at("symbol"),
            .metadata = dump(built.at("metadata")),
            .resources = resources_of(object, built.at("symbol"), built.at("metadata").value("shared", 0))};
  }
};

}  // namespace

const Compiler& triton_compiler() {
  static const TritonCompiler compiler;
  return compiler;
}

}  // namespace ksweep
