#include "common/helper/toolchains.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/limits.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

constexpr double kSecondsForVersion = 60;

// A C++ compiler may come with arguments or a wrapper, as in `ccache g++`.
std::vector<std::string> words_of_command(const std::string& command) {
  if (!find_program(command).empty()) return {command};
  const auto words = split(command, " ");
  return {words.begin(), words.end()};
}

NamedProgram parse_toolchain(const std::string& setting) {
  const std::size_t equals = setting.find('=');
  if (equals == std::string::npos || trim(setting.substr(equals + 1)).empty())
    throw Error("write NAME=PROGRAM, as in clang=clang++-19");
  NamedProgram named{setting.substr(0, equals), {}, std::string(trim(std::string_view(setting).substr(equals + 1)))};
  check_name(named.toolchain);
  if (named.toolchain == kDefaultToolchain) throw Error("that name stands for the programs of --cxx and --python");
  if (named.command.starts_with('~')) throw Error("`~` is not expanded here; write the whole path");

  std::vector<std::string> words = words_of_command(named.command);
  const fs::path program = find_program(words[0]);
  if (program.empty()) throw Error("there is no program {}", words[0]);
  named.command.replace(0, words[0].size(), program);
  const bool has_arguments = words.size() > 1;
  words.emplace_back("--version");
  Process asked({.command = words});
  const bool has_answered = asked.finish(kSecondsForVersion);
  const std::string version = asked.take_output();
  if (!has_answered) throw Error("with --version it {}: {}", asked.ending(), one_line(version, 200));

  named.kind = version.starts_with("Python ")                                ? ProgramKind::python
               : version.find("Cuda compilation tools") != std::string::npos ? ProgramKind::nvcc
                                                                             : ProgramKind::cxx;
  if (named.kind != ProgramKind::cxx && has_arguments) throw Error("{} takes no arguments here", title_of(named.kind));
  if (named.kind == ProgramKind::cxx && program.native().find(' ') != std::string::npos)
    throw Error("the path of a C++ compiler cannot hold a space; make a link to it");
  return named;
}

}  // namespace

std::vector<NamedProgram> parse_toolchains(const std::vector<std::string>& settings) {
  if (settings.size() > limits::kToolchains) throw UsageError("--toolchain may be given {} times", limits::kToolchains);
  std::vector<NamedProgram> programs;
  for (const std::string& setting : settings) {
    try {
      const NamedProgram named = parse_toolchain(setting);
      for (const NamedProgram& other : programs) {
        if (other.toolchain == named.toolchain && other.kind == named.kind && other != named)
          throw Error("`{}` has {} already, which is {}", named.toolchain, title_of(named.kind), other.command);
      }
      if (std::ranges::count(programs, named) == 0) programs.push_back(named);
    } catch (const Error& error) {
      throw UsageError("--toolchain {}: {}", one_line(setting), error.what());
    }
  }
  return programs;
}

std::string toolchain_option(const NamedProgram& program) {
  return fmt::format("--toolchain={}={}", program.toolchain, program.command);
}

}  // namespace ksweep
