#include "worker/compile/host_cxx.h"

#include <algorithm>

#include "common/base/key.h"
#include "common/base/process.h"
#include "common/base/text.h"
#include "common/codec/keys.h"
#include "common/codec/wire.h"
#include "worker/host/machine.h"
#include "worker/objects/elf_file.h"
#include "worker/objects/resources.h"

namespace ksweep {
namespace {

std::vector<std::string> cxx_command(const JobContext& context) {
  const auto words = split(context.settings().cxx, " ");
  return {words.begin(), words.end()};
}

std::string ask(JobContext& context, const std::vector<std::string>& arguments) {
  CompilerRun run = run_cxx(context, arguments, context.scratch(), kProbeSeconds);
  if (run.failure) throw Error("the C++ compiler `{}` does not work: {}", context.settings().cxx, run.failure->reason);
  return std::move(run.output);
}

// A compiler that was rebuilt keeps its version, so its programs themselves are hashed.
std::vector<std::string> programs_of(JobContext& context) {
  std::vector<std::string> names = cxx_command(context);
  for (const std::string part : {"cc1plus", "cc1", "as", "ld"})
    names.emplace_back(trim(ask(context, {"-print-prog-name=" + part})));
  std::vector<std::string> programs;
  for (const std::string& name : names) {
    if (const fs::path path = find_program(name); !path.empty()) programs.push_back(path);
  }
  std::ranges::copy(llvm_libraries(programs.at(0)), std::back_inserter(programs));
  return programs;
}

// What -march=native stands for, from the commands that the driver would run.
std::string native_cpu(std::string_view commands) {
  const auto words = split(commands, " \"'\n");
  for (std::size_t i = 0; i + 1 < words.size(); ++i) {
    if (words[i] == "-target-cpu") return std::string(words[i + 1]);
    if (words[i].starts_with("-march=") && words[i] != "-march=native") return std::string(words[i].substr(7));
  }
  return "native";
}

std::vector<std::string> exported_functions(std::string_view object) {
  std::vector<std::string> names;
  for (const ElfFile elf(object); const ElfSymbol& symbol : elf.dynamic_symbols) {
    const bool callable = symbol.type == STT_FUNC || symbol.type == STT_GNU_IFUNC || symbol.type == STT_NOTYPE;
    if (callable && symbol.is_defined) names.push_back(symbol.name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

Toolchain probe_cxx(JobContext& context) {
  std::vector<std::string> setup = cxx_command(context);
  setup.at(0) = find_program(setup.at(0));
  if (setup[0].empty())
    throw Error("there is no C++ compiler `{}`; install g++ or name one with --cxx", context.settings().cxx);
  std::vector<std::string> search_paths;
  for (const char* name : {"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH"}) {
    const char* value = std::getenv(name);
    search_paths.emplace_back(value != nullptr ? value : "");
  }
  const Digest key = key_of("cxx probe 1", setup, search_paths, cpu_model(), cpu_features(), KSWEEP_VERSION);
  Capability found;
  if (const auto memo = context.memos().find(key)) {
    found = decode<Capability>(*memo);
  } else {
    const std::string version = ask(context, {"--version"});
    const std::string macros = ask(context, {"-march=native", "-E", "-dM", "-x", "c++", "/dev/null"});
    const std::vector<std::string> programs = programs_of(context);
    found.description = one_line(version.substr(0, version.find('\n')));
    found.instruction_set = native_cpu(ask(context, {"-march=native", "-###", "-E", "-x", "c++", "/dev/null"}));
    found.identity = key_of("cxx 1", found.description, found.instruction_set, macros, sha256_of_files(programs),
                            std::vector(setup.begin() + 1, setup.end()), search_paths, default_cxx_flags(""));
    context.memos().put(key, encode(found), programs);
  }
  return {found.identity, found.description, found.instruction_set};
}

void check_cxx(JobContext& context) {
  const TempDir directory(context.scratch());
  write_file(directory.path() / "sound.cpp", "#include <cstdint>\nextern \"C\" std::int32_t sound() { return 1; }\n");
  std::vector<std::string> arguments = default_cxx_flags("sound.cpp");
  arguments.emplace_back("sound.cpp");
  if (const auto failure = build_shared_object(context, arguments, directory.path(), kProbeSeconds).failure)
    throw Error("the C++ compiler `{}` does not work: {}", context.settings().cxx, failure->reason);
}

CompilerRun run_cxx(JobContext& context, const std::vector<std::string>& arguments, const fs::path& directory,
                    double timeout_seconds) {
  std::vector<std::string> command = cxx_command(context);
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_compiler(context, std::move(command), directory, timeout_seconds);
}

std::vector<std::string> default_cxx_flags(const std::string& main_file) {
  // Where a function starts within a cache line moves a short kernel's time by several percent.
  std::vector<std::string> flags = {"-O3", "-march=native", "-falign-functions=64", "-fPIC"};
  if (main_file.ends_with(".c")) {
    flags.insert(flags.end(), {"-x", "c"});
  } else {
    flags.insert(flags.end(), {"-std=gnu++20", "-x", "c++"});
  }
  return flags;
}

Compiled build_shared_object(JobContext& context, std::vector<std::string> arguments, const fs::path& directory,
                             double timeout_seconds) {
  const TempDir output(context.scratch());
  const fs::path object = output.path() / "kernel.so";
  arguments.insert(arguments.begin(), {"-shared", "-Wl,--no-undefined,--discard-all,--as-needed", "-frandom-seed=0",
                                       "-ffile-prefix-map=" + directory.native() + "=."});
  arguments.insert(arguments.end(), {"-o", object});
  CompilerRun run = run_cxx(context, arguments, directory, timeout_seconds);
  Compiled compiled{.failure = std::move(run.failure), .repeatable = run.repeatable};
  const auto written = compiled.failure ? std::nullopt : read_object(object, compiled);
  if (!written) return compiled;
  const std::string& bytes = *written;
  compiled.object = context.blobs().put(bytes);
  compiled.extension = "so";
  compiled.bytes = bytes.size();
  compiled.exports = exported_functions(bytes);
  compiled.resources = resources_of(bytes, "", 0);
  return compiled;
}

}  // namespace ksweep
