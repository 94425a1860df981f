#include "worker/host/environment.h"

#include <algorithm>
#include <cstdlib>

#include "common/base/key.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

using Prefixes = std::initializer_list<std::string_view>;

const Prefixes kForAll = {"PATH=", "HOME=", "LD_LIBRARY_PATH=", "PYTHONPATH=", "PYTHONHOME="};
const Prefixes kIncludePaths = {"CPATH=", "C_INCLUDE_PATH=", "CPLUS_INCLUDE_PATH="};
const Prefixes kNvccFlags = {"NVCC_PREPEND_FLAGS=", "NVCC_APPEND_FLAGS="};
const Prefixes kOtherSettings = {"LIBRARY_PATH=", "COMPILER_PATH=", "LD_RUN_PATH=",         "GCC_EXEC_PREFIX=",
                                 "NVCC_CCBIN=",   "CCC_",           "HIP_DEVICE_LIB_PATH=", "NIX_"};
const Prefixes kForWrappers = {"CCACHE_", "SCCACHE_", "DISTCC_"};

bool starts_with_any(std::string_view variable, Prefixes prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return variable.starts_with(prefix); });
}

std::string_view value_of(std::string_view variable) { return variable.substr(variable.find('=') + 1); }

// The child runs in another folder.
std::string with_absolute_paths(const std::string& variable) {
  std::string name = variable.substr(0, variable.find('=') + 1);
  if (!name.ends_with("PATH=") || name.starts_with("NIX_")) return variable;
  for (const std::string_view entry : split(value_of(variable), ":"))
    name.append(name.ends_with('=') ? "" : ":").append(fs::absolute(entry).native());
  return name;
}

Environment variables_named(std::initializer_list<Prefixes> lists) {
  Environment kept;
  for (const std::string& variable : current_environment()) {
    if (std::ranges::any_of(lists, [&](Prefixes list) { return starts_with_any(variable, list); }))
      kept.push_back(with_absolute_paths(variable));
  }
  std::ranges::sort(kept);
  return kept;
}

}  // namespace

Environment user_environment() { return variables_named({kForAll}); }

Environment compiler_environment() {
  return variables_named({kForAll, kIncludePaths, kNvccFlags, kOtherSettings, kForWrappers});
}

Digest compiler_settings_key() {
  return key_of("compiler settings 1", variables_named({kIncludePaths, kNvccFlags, kOtherSettings}));
}

std::vector<std::string> flags_from_environment() {
  std::vector<std::string> flags;
  for (const std::string& variable : variables_named({kIncludePaths})) {
    for (const std::string_view folder : split(value_of(variable), ":")) flags.push_back("-I" + std::string(folder));
  }
  for (const std::string& variable : variables_named({kNvccFlags})) {
    for (const std::string_view flag : split(value_of(variable), " ")) flags.emplace_back(flag);
  }
  return flags;
}

std::vector<std::string> library_path() {
  std::vector<std::string> folders;
  for (const std::string& variable : variables_named({{"LD_LIBRARY_PATH="}})) {
    for (const std::string_view folder : split(value_of(variable), ":")) folders.emplace_back(folder);
  }
  return folders;
}

Environment gpu_environment() {
  return variables_named({{"CUDA_", "NVIDIA_", "HIP_", "ROCR_", "HSA_", "GPU_DEVICE_ORDINAL="}});
}

Environment scan_environment() {
  Environment variables = user_environment();
  std::ranges::copy_if(current_environment(), std::back_inserter(variables), [](const std::string& variable) {
    return !variable.starts_with("PYTHON") && !starts_with_any(variable, kForAll);
  });
  return variables;
}

Environment overridden(Environment environment, const Environment& variables) {
  for (const std::string& variable : variables) {
    const std::string name = variable.substr(0, variable.find('=') + 1);
    std::erase_if(environment, [&](const std::string& other) { return other.starts_with(name); });
    environment.push_back(variable);
  }
  return environment;
}

void adopt_environment(const Environment& environment) {
  clearenv();
  for (const std::string& variable : environment)
    setenv(variable.substr(0, variable.find('=')).c_str(), std::string(value_of(variable)).c_str(), 1);
}

}  // namespace ksweep
