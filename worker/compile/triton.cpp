#include "common/base/key.h"
#include "common/codec/keys.h"
#include "common/codec/stored_json.h"
#include "common/codec/wire.h"
#include "worker/compile/python_compiler.h"
#include "worker/gpu/call.h"
#include "worker/objects/resources.h"

namespace ksweep {
namespace {

constexpr double kSecondsToCheck = 300;
constexpr std::string_view kSoundSource = R"(import triton
import triton.language as tl

@triton.jit
def sound(x, y, row):
    tl.store(y + tl.arange(0, 256).reshape(16, 16), x.load([row, 0]))
)";

class TritonCompiler : public PythonCompiler {
 public:
  Toolchain probe(JobContext& context, const Target& target) const override {
    const std::string architecture(target.architecture());
    const Toolchain triton = probe_python_package(context, "triton");
    Toolchain toolchain{key_of("triton 1", triton.identity, architecture), triton.description, architecture};
    check_unknown_triton(context, triton, fmt::format("a launch on {}", architecture), [&] {
      target.is_interpreter() ? check(context, target)
                              : check_launch(context, {{Language::triton, target}, toolchain.identity});
    });
    return toolchain;
  }

  void check(JobContext& context, const Target& target) const override {
    const TempDir output(context.scratch());
    const auto reply =
        context.python(tool_for({Language::triton, target}))
            .call("check", {{"target", target.architecture()}, {"output", output.path().native()}}, kSecondsToCheck);
    if (!reply.error.empty()) throw Error("Triton does not work for {}: {}", target.text(), reply.error);
  }

 private:
  // Builds a kernel as any other is built, and holds ksweep's arguments against the parameters that its object
  // declares.
  void check_launch(JobContext& context, const Capability& toolchain) const {
    const Digest manifest = context.blobs().put(encode(Manifest{{{"sound.py", context.blobs().put(kSoundSource)}}}));
    const SourceTree sources(manifest, context.blobs(), context.scratch());
    BuildRequest request{.program = {Language::triton, manifest, "sound"}};
    request.launch.tensors = {{"x", DType::fp16, {64, 64}}, {"y", DType::fp16, {256}}};
    request.launch.args = {{.name = "x", .kind = ArgKind::tensor, .tensor = "x", .block_shape = {16, 16}},
                           {.name = "y", .kind = ArgKind::tensor, .tensor = "y"},
                           {.name = "row", .value = std::int64_t{3}}};
    request.launch.grid = {1};
    const Dependencies found = resolve(context, {toolchain, {}, kSecondsToCheck}, request, sources);
    if (found.failure) throw Error("{}", found.failure->reason);
    const Compiled built =
        compile(context, {toolchain, {toolchain.identity, request.program}, request, kSecondsToCheck}, sources);
    if (built.failure) throw Error("{}", built.failure->reason);
    if (amount_of(built.resources, "registers") == 0) throw Error("its object does not have the kernel");
    const ExecutableStep step{
        .launch = request.launch, .object = built.object, .symbol = built.symbol, .info = built.info};
    gpu_steps({request.launch.tensors, {step}}, {context.blobs().path(built.object)});
  }

  Compiled finish(JobContext& context, const CompileJob& /*job*/, const Json& built,
                  const fs::path& output) const override {
    if (!built.contains("extension")) {
      return {.info = launch_info_from(built.at("metadata")),
              .resources = {{"shared_bytes", built.at("metadata").at("shared")}}};
    }
    std::vector<KeptStage> stages;
    for (const Json& stage : built.value("stages", Json::array()))
      stages.push_back(
          {from_json<CodeStage>(stage), context.blobs().put(read_file(output / stage.get<std::string>()))});
    const std::string object = read_file(output / "object");
    return {.object = context.blobs().put(object),
            .extension = built.at("extension"),
            .bytes = object.size(),
            .symbol = built.at("symbol"),
            .info = launch_info_from(built.at("metadata")),
            .resources = resources_of(object, built.at("symbol"), built.at("metadata").value("shared", 0)),
            .stages = std::move(stages)};
  }
};

}  // namespace

const Compiler& triton_compiler() {
  static const TritonCompiler compiler;
  return compiler;
}

}  // namespace ksweep
