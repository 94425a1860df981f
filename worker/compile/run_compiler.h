// Compilers that are programs.
#pragma once

#include "common/model/job.h"
#include "worker/host/job_context.h"

namespace ksweep {

constexpr double kProbeSeconds = 60;

struct CompilerRun {
  std::optional<Failure> failure;
  bool repeatable = true;
  std::string output;
};

// Runs one in a folder. A failure carries the first error as its reason, and the whole output as its log.
CompilerRun run_compiler(JobContext& context, std::vector<std::string> command, const fs::path& directory,
                         double timeout_seconds);

std::string first_error(std::string_view output);

// The shared libraries that a program or library loads.
std::vector<std::string> libraries_of(const std::string& program);
// Those of LLVM's libraries that the program loads, which hold most of it.
std::vector<std::string> llvm_libraries(const std::string& program);

// The object that a compiler wrote; nothing, with the reason in `compiled`, if there is none to use.
std::optional<std::string> read_object(const fs::path& path, Compiled& compiled);

}  // namespace ksweep
