// The kernel process, in which one instance of a CPU variant runs. It is forked from the runner, shares only the
// arena with it, and holds neither the reference outputs nor the checker's state.
#pragma once

#include "common/base/files.h"
#include "worker/backends/cpu_arena.h"
#include "worker/backends/float_mode.h"

namespace ksweep {

struct CpuLaunch {
  fs::path object;
  std::string symbol;
  std::vector<std::uint64_t> slots;  // its arguments, as a CallLoop takes them
};

struct CpuTransfer {
  Transfer transfer;
  const std::byte* source = nullptr;
  std::byte* destination = nullptr;
};

struct KernelProcessSetup {
  std::vector<std::variant<CpuLaunch, CpuTransfer>> steps;
  fs::path call_loop;
  std::vector<std::size_t> buffers;
  std::uint32_t threads = 1;
  std::vector<std::uint32_t> cores;  // empty if it is not pinned
  std::vector<std::string> environment;
};

struct KernelProcessState {
  FloatMode at_start;
  FloatMode after_loading;
  FloatMode after_calls;
  bool uses_openmp = false;
};

// Loads the kernels and sends a frame with the reason if that failed, or an empty one. Each request is then a Batches,
// followed by any LaterCalls as JSON. Its answer is a KernelProcessState and the nanoseconds of each time, as 64-bit
// integers.
void serve_kernel_process(const KernelProcessSetup& setup, const CpuArena& arena);

}  // namespace ksweep
