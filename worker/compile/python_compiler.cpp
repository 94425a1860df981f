#include "worker/compile/python_compiler.h"

#include "common/key.h"
#include "common/wire.h"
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
          {"target", architecture_of(toolchain.need.target)}};
}

// torch's and NumPy's tools give each call a fresh process.
Helper::Reply call_tool(Workbench& bench, const Need& toolchain, const std::string& function, const Json& arguments,
                        double timeout_seconds) {
  Helper& tool = bench.python(tool_for(toolchain));
  Helper::Reply reply = tool.call(function, arguments, timeout_seconds);
  if (toolchain.language != Language::triton) tool.end_fork();
  return reply;
}

Failure failure_of(Workbench& bench, const Helper::Reply& reply) {
  return {reply.timed_out ? Status::timed_out : Status::compile_error,
          reply.died ? "while compiling: " + reply.error : reply.error, bench.store_log(reply.log)};
}

}  // namespace

std::string tool_for(const Need& toolchain) {
  return is_interpreter(toolchain.target) || !toolchain.language ? "interpreter"
                                                                 : std::string(name_of(*toolchain.language));
}

Toolchain probe_python_package(Workbench& bench, const std::string& package) {
  const std::string& python = bench.settings().python;
  const char* search_path = std::getenv("PYTHONPATH");
  const Digest key = key_of("python probe 1", find_program(python).native(), package,
                            std::string_view(search_path != nullptr ? search_path : ""), python_tools_sha256());
  if (const auto memo = bench.memos().find(key)) {
    const auto known = decode<Capability>(*memo);
    return {known.identity, known.description};
  }
  const auto reply =
      python_tool("probe", bench.settings(), bench.scratch()).call("describe", {{"package", package}}, 60);
  if (!reply.error.empty()) {
    throw Error(
        "{} has no {}; install it with pip (in a checkout, `ops/setup{}`), or name an interpreter that has it with "
        "--python",
        python, package, package == "torch" ? " --full" : "");
  }
  auto files = reply.value.at("files").get<std::vector<std::string>>();
  Capability found{.description = reply.value.at("description")};
  found.identity = key_of("python package 1", found.description, sha256_of_files(files), python_tools_sha256());
  for (const Json& folder : reply.value.at("search_path")) files.push_back(folder);
  bench.memos().put(key, encode(found), files);
  return {found.identity, found.description};
}

Dependencies PythonCompiler::resolve(Workbench& bench, const ResolveJob& job, const BuildRequest& request,
                                     const SourceTree& sources) const {
  const auto reply =
      call_tool(bench, job.toolchain.need, "resolve", describe(request, job.toolchain, sources), job.timeout_seconds);
  if (!reply.error.empty()) return {.failure = failure_of(bench, reply)};
  return {.program = request.program,
          .sources = reply.value.at("sources"),
          .specialization = reply.value.at("specialization"),
          .host_files = reply.value.at("host_files"),
          .is_incomplete = reply.value.value("is_incomplete", false),
          .runtime_files = from_json<Digest>(reply.value.value("runtime_files", Json())),
          .autotuned = from_json<std::optional<Autotuned>>(reply.value.value("autotuned", Json()))};
}

Compiled PythonCompiler::compile(Workbench& bench, const CompileJob& job, const SourceTree& sources) const {
  const TempDir output(bench.scratch());
  Json arguments = describe(job.example, job.toolchain, sources);
  arguments["output"] = output.path().native();
  const auto reply = call_tool(bench, job.toolchain.need, "build", arguments, job.timeout_seconds);
  if (reply.error.empty()) return finish(bench, job, reply.value, output.path());
  if (reply.log.find("No space left on device") != std::string::npos) throw Error("{}", reply.error);
  // A Triton kernel keeps its key when its lines move, so a stored message would point at the wrong one.
  return {.failure = failure_of(bench, reply),
          .repeatable = job.unit.program.language != Language::triton && !reply.died &&
                        reply.log.find("MemoryError") == std::string::npos};
}

}  // namespace ksweep
