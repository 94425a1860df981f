// A loop that calls a CPU kernel directly, compiled for its signature and apart from its code object.
#pragma once

#include "worker/host/workbench.h"

namespace ksweep {

// Each slot holds one argument in its first bytes: a pointer, or a scalar of its dtype.
using CallLoop = void (*)(void* kernel, const std::uint64_t* slots, std::uint64_t calls);
constexpr const char* kCallLoopSymbol = "ksweep_call_loop";

// The shared object with the loop for this launch, built once on each worker.
fs::path call_loop_object(Workbench& bench, const Launch& launch);

}  // namespace ksweep
