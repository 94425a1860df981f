// C and C++ kernels and oracles. The entry is not part of the key: one build serves every function of a file.
#include <algorithm>
#include <cmath>

#include "common/error.h"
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

// The prerequisites of the first rule of a makefile that a compiler wrote.
std::vector<std::string> prerequisites(std::string_view rule) {
  std::vector<std::string> paths(1);
  for (std::size_t i = rule.find(':') + 1; i < rule.size() && rule[i] != '\n'; ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      paths.back() += rule[++i];
    } else if (pair == "\\\n") {
      ++i;
    } else if (rule[i] == ' ') {
      paths.emplace_back();
    } else {
      paths.back() += rule[i];
    }
  }
  std::erase(paths, "");
  return paths;
}

class CppCompiler : public Compiler {
 public:
  Toolchain probe(Workbench& bench, const std::string& /*target*/) const override { return probe_cxx(bench); }
  void check(Workbench& bench, const std::string& /*target*/) const override { check_cxx(bench); }

  Dependencies resolve(Workbench& bench, const ResolveJob& job, const BuildRequest& request,
                       const SourceTree& sources) const override {
    Dependencies found{.program = request.program};
    for (const Arg& arg : request.launch.args) {
      if (arg.kind == ArgKind::constexpr_ && arg.value != Value{}) {
        found.program.flags.push_back(fmt::format("-D{}={}", arg.name, macro_text(arg.value)));
      }
    }
    const fs::path rule = bench.scratch() / "dependencies.d";
    std::vector<std::string> arguments = arguments_for(found.program, sources);
    arguments.insert(arguments.end(), {"-M", "-MT", "object", "-MF", rule, "-w"});
    found.failure = run_cxx(bench, arguments, sources.directory(), job.timeout_seconds).failure;
    if (found.failure) return found;

    for (std::string& path : prerequisites(read_file(rule))) {
      (path.starts_with('/') ? found.host_files : found.sources).push_back(std::move(path));
    }
    // The compiler does not list a file that is only tested for.
    if (std::ranges::any_of(found.sources, [&](const std::string& path) {
          return read_file(sources.directory() / path).find("__has_include") != std::string::npos;
        })) {
      for (const SourceFile& file : sources.manifest().files) found.sources.push_back(file.path);
    }
    // A static library or object file of the host becomes part of the code.
    for (const std::string& flag : found.program.flags) {
      if (flag.starts_with('/') && fs::is_regular_file(flag)) found.host_files.push_back(flag);
    }
    found.specialization = sha256_of_files(found.host_files).hex();
    return found;
  }

  Compiled compile(Workbench& bench, const CompileJob& job, const SourceTree& sources) const override {
    return build_shared_object(bench, arguments_for(job.unit.program, sources), sources.directory(),
                               job.timeout_seconds);
  }
};

}  // namespace

const Compiler& cpp_compiler() {
  static const CppCompiler compiler;
  return compiler;
}

}  // namespace ksweep
