#pragma once

#include "common/helper/helper.h"
#include "worker/host/job_context.h"

namespace ksweep {

// A warm process with NVRTC in it.
//
//   version                                         [major, minor]
//   compile {directory, file, name, options, output}   {log}, and if it wrote the cubin, {symbol}: that of the
//   templated `name`
Helper& nvrtc_helper(JobContext& context, const fs::path& library);

}  // namespace ksweep
