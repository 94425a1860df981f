// A cell is the process in which one instance of a CPU kernel runs. It is forked from the runner, shares only the
// arena with it, and holds neither the reference outputs nor the checker's state.
#pragma once

#include "worker/device/cpu_arena.h"

namespace ksweep {

struct CellSetup {
  fs::path object;
  std::string symbol;
  fs::path call_loop;
  std::vector<std::uint64_t> slots;
  std::vector<std::size_t> buffers;
  std::uint32_t threads = 1;
  std::vector<std::uint32_t> cores;  // empty if it is not pinned
};

// Loads the kernel and sends a frame with the reason if that failed, or an empty one. Then answers each frame, which
// holds a Batches, with the nanoseconds of each sample as 64-bit integers.
void serve_cell(const CellSetup& setup, const CpuArena& arena);

}  // namespace ksweep
