// A loop that calls a variant's CPU kernels directly. It is compiled for their signatures, apart from their code
// objects.
#pragma once

#include "common/model/executable.h"
#include "worker/host/job_context.h"

namespace ksweep {

// `functions` has one function for each step, and `slots` has the arguments of all steps in order. A slot holds one
// argument in its first bytes: a pointer, or a scalar of its dtype. The function of a fill or a copy takes one pointer.
using CallLoop = void (*)(void* const* functions, const std::uint64_t* slots, std::uint64_t calls);
constexpr const char* kCallLoopSymbol = "ksweep_call_loop";

// The shared object with the loop for these steps, built once on each worker.
fs::path call_loop_object(JobContext& context, const Executable& executable);

}  // namespace ksweep
