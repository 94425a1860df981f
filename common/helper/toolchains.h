// The option `--toolchain NAME=PROGRAM`, which `ksweep run` and workers share.
#pragma once

#include <vector>

#include "common/model/toolchain.h"

namespace ksweep {

constexpr const char* kToolchainHelp = "A C++ compiler, a Python or an nvcc that variants can name; repeatable";

// Asks each program for its version, which tells its kind. Throws UsageError.
std::vector<NamedProgram> parse_toolchains(const std::vector<std::string>& settings);

// The option that gives another process the same program.
std::string toolchain_option(const NamedProgram& program);

}  // namespace ksweep
