#include "worker/host/python_tools.h"

#include <algorithm>

#include "common/text.h"

namespace ksweep {
namespace {

// Triton and torch read dozens of settings from the environment. None may reach them, as no key would cover it.
std::vector<std::string> compiler_environment() {
  constexpr std::string_view kKept[] = {"PATH=", "HOME=", "LD_LIBRARY_PATH=", "PYTHONPATH=", "PYTHONHOME="};
  std::vector<std::string> variables = current_environment();
  std::erase_if(variables, [&](const std::string& variable) {
    return std::ranges::none_of(kKept, [&](std::string_view name) { return variable.starts_with(name); });
  });
  return variables;
}

}  // namespace

Digest python_tools_sha256() {
  Hasher hasher;
  for (const auto& [name, text] : worker_python()) hasher.update(sha256(text).view());
  return hasher.finish();
}

Helper python_tool(const std::string& tool, const WorkerSettings& settings, const fs::path& scratch) {
  std::vector<std::string> environment = tool == "numpy" ? current_environment() : compiler_environment();
  environment.insert(environment.begin(), {"PYTHONHASHSEED=0", "PYTHONUTF8=1", "TMPDIR=" + scratch.native(),
                                           "CXX=" + std::string(split(settings.cxx, " ").back())});
  return python_helper(tool, unpack_python(worker_python(), scratch),
                       {.command = {settings.python},
                        .directory = scratch,
                        .environment = environment,
                        .memory_limit = settings.memory_limit});
}

}  // namespace ksweep
