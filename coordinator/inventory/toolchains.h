// Which named toolchain each variant gets.
#pragma once

#include "coordinator/inventory/declarations.h"

namespace ksweep {

struct ToolchainOptions {
  std::vector<std::string> compared;  // each variant is built by each of these, and the first is the baseline
  std::vector<NamedProgram> known;    // those that workers have
  bool are_all_known = false;         // no other worker will join, so another name is a mistake
};

// Throws UsageError unless the compared names can be used.
void check_compared(const ToolchainOptions& options);

// Checks the toolchains that the kernel's variants name, and gives each other variant a copy for each compared one.
void apply_toolchains(const ToolchainOptions& options, KernelDecl& kernel, Problems& problems);

// The toolchain that builds one of the variant's launches. It is empty for a language that no toolchain builds.
std::string toolchain_of(const VariantDecl& variant, const StepDecl& step, const ToolchainOptions& options);

}  // namespace ksweep
