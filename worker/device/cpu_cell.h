// A cell is the process in which one instance of a CPU kernel runs. It is forked from the runner, shares only the
// arena with it, and holds neither the reference outputs nor the checker's state.
#pragma once

#include "worker/device/cpu_arena.h"
#include "worker/device/float_mode.h"

namespace ksweep {

struct CellSetup {
  fs::path object;
  std::string symbol;
  fs::path call_loop;
  std::vector<std::uint64_t> slots;
  std::vector<std::size_t> buffers;
  std::uint32_t threads = 1;
  std::vector<std::uint32_t> cores;  // empty if it is not pinned
  std::vector<std::string> environment;
};

struct CellState {
  FloatMode at_start;
  FloatMode after_loading;
  FloatMode after_calls;
  bool uses_openmp = false;
};

// Loads the kernel and sends a frame with the reason if that failed, or an empty one. Each request is then a Batches,
// followed by any LaterCalls as JSON. Its answer is a CellState and the nanoseconds of each time, as 64-bit integers.
void serve_cell(const CellSetup& setup, const CpuArena& arena);

}  // namespace ksweep
