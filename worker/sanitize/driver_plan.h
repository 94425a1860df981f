#pragma once

#include "common/base/files.h"
#include "common/model/executable.h"
#include "worker/device/sanitizer_call.h"

namespace ksweep {

// What driver.c reads, as 64-bit words. Each list starts with its length, and a slot is a buffer and an offset in it,
// or else all ones and a number:
//
//   buffers     each has its size, its ranges (offset, size and the bytes themselves) and its guards (offset and size)
//   pointers    each is the slot of a table's entry, and the slot that goes there
//   steps       the number of all their arguments comes first. A launch is 1 and its slots. A fill or a copy is 0, the
//               number of its runs, and then the members of a Transfer
void write_plan(const fs::path& path, const Executable& executable, const SanitizerCall& call);

}  // namespace ksweep
