// The host's C++ compiler, g++ or clang++.
#pragma once

#include "worker/compile/compiler.h"
#include "worker/compile/run_compiler.h"

namespace ksweep {

Toolchain probe_cxx(JobContext& context);
// As Compiler::check().
void check_cxx(JobContext& context);

CompilerRun run_cxx(JobContext& context, const std::vector<std::string>& arguments, const fs::path& directory,
                    double timeout_seconds);

// The flags that every kernel is built with, before its own.
std::vector<std::string> default_cxx_flags(const std::string& main_file);

// Builds a shared object whose bytes do not depend on the folder or the time, and stores it.
Compiled build_shared_object(JobContext& context, std::vector<std::string> arguments, const fs::path& directory,
                             double timeout_seconds);

}  // namespace ksweep
