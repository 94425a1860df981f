// C and C++ kernels and oracles. The entry is not part of the key: one build serves every function of a file.
#include <algorithm>
#include <cmath>

#include "common/base/mentions.h"
#include "worker/compile/build_inputs.h"
#include "worker/compile/host_cxx.h"

namespace ksweep {
namespace {

std::string macro_text(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value)) return *text;
  if (const auto* flag = std::get_if<bool>(&value)) return *flag ? "1" : "0";
  if (const auto* dtype = std::get_if<DType>(&value)) return std::string(c_type(*dtype));
  if (const auto* real = std::get_if<double>(&value); real != nullptr && !std::isfinite(*real)) {
    return std::isnan(*real) ? "__builtin_nan(\"\")" : fmt::format("({}__builtin_inf())", *real < 0 ? "-" : "");
  }
  return to_text(value);
}

std::vector<std::string> arguments_for(const Program& program, const SourceTree& sources) {
  std::vector<std::string> arguments = default_cxx_flags(sources.main_file());
  arguments.push_back((sources.main_file().starts_with('-') || sources.main_file().starts_with('@') ? "./" : "") +
                      sources.main_file());
  arguments.insert(arguments.end(), {"-x", "none"});
  for (const std::string& flag : program.flags) {
    if (flag.starts_with("-I")) sources.make_directory(flag.substr(2));
    arguments.push_back(flag);
  }
  return arguments;
}

// Only the assembler knows which files it reads, so such a source is compiled twice. Clang's own does not list them.
void add_assembler_inputs(JobContext& context, const ResolveJob& job, std::vector<std::string> arguments,
                          const SourceTree& sources, BuildInputs& inputs) {
  const TempDir output(context.scratch());
  const fs::path rule = output.path() / "assembled.d";
  arguments.insert(arguments.end(), {"-c", "-w", "-fno-lto", "-Xassembler", "--MD", "-Xassembler", rule, "-o",
                                     output.path() / "object.o"});
  if (run_cxx(context, arguments, sources.directory(), job.timeout_seconds).failure || !fs::exists(rule)) {
    inputs.is_incomplete = true;
    return;
  }
  for (const std::string& path : prerequisites(read_file(rule))) {
    if (path.starts_with('/') && fs::exists(path)) inputs.files.push_back(path);
  }
}

class CppCompiler : public Compiler {
 public:
  Toolchain probe(JobContext& context, const Target& /*target*/) const override { return probe_cxx(context); }
  void check(JobContext& context, const Target& /*target*/) const override { check_cxx(context); }

  Dependencies resolve(JobContext& context, const ResolveJob& job, const BuildRequest& request,
                       const SourceTree& sources) const override {
    Dependencies found{.program = request.program};
    for (const Arg& arg : request.launch.args) {
      if (arg.kind == ArgKind::constexpr_ && arg.value != Value{}) {
        found.program.flags.push_back(fmt::format("-D{}={}", arg.name, macro_text(arg.value)));
      }
    }
    const TempDir output(context.scratch());
    const fs::path rule = output.path() / "preprocessed.d";
    const std::vector<std::string> arguments = arguments_for(found.program, sources);
    BuildInputs inputs = inputs_of_flags(context, found.program.flags, sources.directory(), job.timeout_seconds);
    std::vector<std::string> preprocessing = arguments;
    preprocessing.insert(preprocessing.end(), {"-MT", "object", "-MF", rule, "-w"});
    // There may be a second source, and the driver writes only one's text to a file.
    if (inputs.is_incomplete) {
      preprocessing.emplace_back("-M");
    } else {
      preprocessing.insert(preprocessing.end(), {"-MD", "-E", "-P", "-o", output.path() / "text"});
    }
    found.failure = run_cxx(context, preprocessing, sources.directory(), job.timeout_seconds).failure;
    if (found.failure) return found;

    std::vector<std::string> headers;
    for (std::string& path : prerequisites(read_file(rule)))
      (path.starts_with('/') ? headers : found.sources).push_back(std::move(path));
    add_headers(headers, inputs);
    // The text shows what no list does, such as a header that `__has_include` now finds.
    const std::string text = inputs.is_incomplete ? "" : read_file(output.path() / "text");
    found.specialization = sha256(text).hex();
    const bool assembler_reads = has_assembler_includes(text);
    if (assembler_reads) add_assembler_inputs(context, job, arguments, sources, inputs);
    // The compiler does not list a file that is only tested for.
    if (inputs.is_incomplete || assembler_reads || std::ranges::any_of(found.sources, [&](const std::string& path) {
          return read_file(sources.directory() / path).find("__has_include") != std::string::npos;
        })) {
      for (const SourceFile& file : sources.manifest().files) found.sources.push_back(file.path);
    }
    settle(context, inputs, found);
    return found;
  }

  Compiled compile(JobContext& context, const CompileJob& job, const SourceTree& sources) const override {
    return build_shared_object(context, arguments_for(job.unit.program, sources), sources.directory(),
                               job.timeout_seconds);
  }
};

}  // namespace

const Compiler& cpp_compiler() {
  static const CppCompiler compiler;
  return compiler;
}

}  // namespace ksweep
