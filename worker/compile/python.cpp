// A Python function is not compiled. worker/jobs/trace.cpp traces it, and if it cannot be replayed it is packed here.
#include "worker/compile/python.h"

#include "common/base/key.h"
#include "common/codec/wire.h"
#include "worker/compile/python_compiler.h"
#include "worker/host/torch_process.h"

namespace ksweep {
namespace {

constexpr std::string_view kComment = "# ";

class PythonFunctions : public Compiler {
 public:
  Toolchain probe(JobContext& context, const Target& target) const override {
    Toolchain torch = probe_python_package(context, "torch");
    Toolchain triton;
    try {
      triton = probe_python_package(context, "triton");
    } catch (const Error&) {
      if (!target.is_cpu()) throw;
      return torch;
    }
    if (!target.is_cpu()) {
      check_unknown_triton(context, triton, "tracing", [&] {
        const auto reply = TorchProcess(context).call("tracing_check.check", {}, 300);
        if (!reply.error.empty()) throw Error("{}", reply.error);
      });
    }
    if (target.is_interpreter()) triton_compiler().probe(context, target);
    return {key_of("python 1", torch.identity, triton.identity), torch.description + " with " + triton.description};
  }

  void check(JobContext& context, const Target& /*target*/) const override {
    const auto reply = TorchProcess(context).call("python_tool.check", {}, 300);
    if (!reply.error.empty()) throw Error("torch does not work: {}", reply.error);
  }

  Dependencies resolve(JobContext& /*context*/, const ResolveJob& /*job*/, const BuildRequest& request,
                       const SourceTree& sources) const override {
    Dependencies found{.program = request.program};
    for (const SourceFile& file : sources.manifest().files) found.sources.push_back(file.path);
    return found;
  }

  Compiled compile(JobContext& context, const CompileJob& job, const SourceTree& sources) const override {
    const Program& program = job.unit.program;
    Json files = Json::array();
    std::string texts;
    for (const SourceFile& file : sources.manifest().files) {
      const std::string text = context.blobs().read(file.sha256);
      files.push_back({{"path", file.path}, {"bytes", text.size()}});
      texts += text;
    }
    const Json head = {{"entry", program.entry}, {"settings", parse_json_text(program.flags.at(0))}, {"files", files}};
    const std::string object = fmt::format("{}{}\n{}", kComment, dump(head), texts);
    return {.object = context.blobs().put(object),
            .extension = "py",
            .bytes = object.size(),
            .symbol = program.entry,
            .info = {.is_python_call = true}};
  }
};

}  // namespace

const Compiler& python_compiler() {
  static const PythonFunctions compiler;
  return compiler;
}

PythonObject unpack_python_object(const Digest& object, BlobStore& blobs) {
  const std::string bytes = blobs.read(object);
  std::size_t start = bytes.find('\n') + 1;
  const Json head = parse_json_text(bytes.substr(kComment.size(), start - kComment.size()));
  Manifest manifest;
  for (const Json& file : head.at("files")) {
    manifest.files.push_back({file.at("path"), blobs.put(bytes.substr(start, file.at("bytes")))});
    start += file.at("bytes").get<std::size_t>();
  }
  return {head.at("entry"), dump(head.at("settings")), blobs.put(encode(manifest))};
}

}  // namespace ksweep
