#pragma once

#include "worker/host/workbench.h"

namespace ksweep {

// A warm process with NVRTC in it.
//
//   version                                         [major, minor]
//   compile {directory, file, name, options, output}   {log}, and if it wrote the cubin, {symbol}: that of the
//   templated `name`
Helper& nvrtc_helper(Workbench& bench, const fs::path& library);

}  // namespace ksweep
