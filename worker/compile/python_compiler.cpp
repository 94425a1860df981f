#include "worker/compile/python_compiler.h"

#include "common/base/key.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "common/codec/stored_json.h"
#include "worker/host/python_tools.h"

namespace ksweep {
namespace {

Json describe(const BuildRequest& request, const Capability& toolchain, const SourceTree& sources) {
  return {{"directory", sources.directory().native()},
          {"file", sources.main_file()},
          {"entry", request.program.entry},
          {"flags", request.program.flags},
          {"launch", to_json(request.launch)},
          {"threads", request.threads},
          {"target", toolchain.need.build_target().architecture()}};
}

bool is_sliced(Language language) { return traits_of(language).sources == SourceKind::python_slice; }

// A tool that imports the user's modules gives each call a fresh process.
Helper::Reply call_tool(JobContext& context, const Need& toolchain, const std::string& function, const Json& arguments,
                        double timeout_seconds) {
  Helper& tool = context.python(tool_for(toolchain));
  const bool is_used_fork = context.is_confined() && tool.pid() != 0;
  Helper::Reply reply = tool.call(function, arguments, timeout_seconds);
  // A fork that has served other jobs may have died because of those, so a new fork tries again.
  if (is_used_fork && reply.died && !reply.timed_out) reply = tool.call(function, arguments, timeout_seconds);
  if (!is_sliced(toolchain.language.value())) tool.stop();
  return reply;
}

// When one of MLIR's passes fails, the cause is only in what it prints.
std::string cause_in(const Helper::Reply& reply) {
  constexpr std::string_view kMark = ": error: ";
  const std::size_t at = reply.error.ends_with("PassManager::run failed") ? reply.log.find(kMark) : std::string::npos;
  if (at == std::string::npos) return "";
  return ": " + one_line(split(std::string_view(reply.log).substr(at + kMark.size()), "\n").at(0), 200);
}

Failure failure_of(JobContext& context, const Helper::Reply& reply) {
  return {status_of(reply, Status::compile_error),
          reply.died ? "while compiling: " + reply.error : reply.error + cause_in(reply), context.store_log(reply.log)};
}

}  // namespace

Status status_of(const Helper::Reply& reply, Status otherwise) {
  return reply.timed_out ? Status::timed_out : reply.is_not_run ? Status::not_run : otherwise;
}

void check_unknown_triton(JobContext& context, const Toolchain& toolchain, std::string_view use,
                          const std::function<void()>& check) {
  if (toolchain.is_known) return;
  const Digest key = key_of("checked Triton 1", toolchain.identity, use);
  if (context.memos().find(key)) return;
  try {
    check();
  } catch (const std::runtime_error& error) {
    throw Error("ksweep does not know {}, and its check of {} has failed: {}", toolchain.description, use,
                error.what());
  }
  context.memos().put(key, "", {});
}

std::string tool_for(const Need& toolchain) {
  return toolchain.build_target().is_interpreter() || !toolchain.language ? "interpreter"
                                                                          : std::string(name_of(*toolchain.language));
}

Toolchain probe_python_package(JobContext& context, const std::string& package) {
  const std::string& python = context.settings().python;
  const char* search_path = std::getenv("PYTHONPATH");
  const Digest key = key_of("python probe 2", find_program(python).native(), package,
                            std::string_view(search_path != nullptr ? search_path : ""), python_tools_sha256());
  if (const auto memo = context.memos().find(key)) {
    const Json known = parse_json_text(*memo);
    return {from_json<Digest>(known.at("identity")), known.at("description"), "", known.at("is_known")};
  }
  const auto reply =
      python_tool("probe", context.settings(), context.scratch()).call("describe", {{"package", package}}, 60);
  if (reply.error.find("ImportError") != std::string::npos)
    throw Error("{} cannot import {}: {}", python, package, reply.error);
  if (!reply.error.empty()) {
    throw Error(
        "{} has no {}; install it with pip (in a checkout, `ops/setup{}`), or name an interpreter that has it with "
        "--python",
        python, package, package == "torch" ? " --torch" : "");
  }
  if (reply.value.contains("refusal")) throw Error("{}", reply.value["refusal"].get<std::string>());
  auto files = reply.value.at("files").get<std::vector<std::string>>();
  Toolchain found{.description = reply.value.at("description"), .is_known = reply.value.at("is_known")};
  found.identity = key_of("python package 1", found.description, sha256_of_files(files), python_tools_sha256());
  for (const Json& folder : reply.value.at("search_path")) files.push_back(folder);
  context.memos().put(
      key,
      dump(Json{
          {"identity", to_json(found.identity)}, {"description", found.description}, {"is_known", found.is_known}}),
      files);
  return found;
}

Dependencies PythonCompiler::resolve(JobContext& context, const ResolveJob& job, const BuildRequest& request,
                                     const SourceTree& sources) const {
  const auto reply =
      call_tool(context, job.toolchain.need, "resolve", describe(request, job.toolchain, sources), job.timeout_seconds);
  if (!reply.error.empty()) return {.failure = failure_of(context, reply)};
  return {.program = request.program,
          .sources = reply.value.at("sources"),
          .specialization = reply.value.at("specialization"),
          .host_files = reply.value.at("host_files"),
          .is_incomplete = reply.value.value("is_incomplete", false),
          .runtime_files = from_json<Digest>(reply.value.value("runtime_files", Json())),
          .autotuned = from_json<std::optional<Autotuned>>(reply.value.value("autotuned", Json()))};
}

Compiled PythonCompiler::compile(JobContext& context, const CompileJob& job, const SourceTree& sources) const {
  const TempDir output(context.scratch());
  Json arguments = describe(job.example, job.toolchain, sources);
  arguments["output"] = output.path().native();
  arguments["most_shared_bytes"] = job.most_shared_bytes;
  arguments["stops_at_fit"] = job.stops_at_fit;
  arguments["omits_stages"] = job.omits_stages;
  // Other jobs trust that cache, so confined code gets an empty one.
  arguments["cache"] = {
      {"memos", (context.is_confined() ? output.path() : worker_memo_dir(context.settings())).native()},
      {"blobs", worker_blob_dir(context.settings()).native()},
      {"toolchain", job.toolchain.identity.hex()},
      {"program", key_of("program", job.unit.program.manifest, job.unit.program.entry).hex()}};
  const auto reply = call_tool(context, job.toolchain.need, "build", arguments, job.timeout_seconds);
  if (reply.error.empty()) return finish(context, job, reply.value, output.path());
  if (reply.log.find("No space left on device") != std::string::npos) throw Error("{}", reply.error);
  // A Triton kernel keeps its key when its lines move, so a stored message would point at the wrong one.
  return {.failure = failure_of(context, reply),
          .repeatable = !is_sliced(job.unit.program.language) && !reply.died &&
                        reply.log.find("MemoryError") == std::string::npos};
}

}  // namespace ksweep
