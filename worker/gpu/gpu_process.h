// A GPU process is the helper process in which a runner loads a vendor's library and holds a context. It holds the
// device's lock for as long as it lives. It stays for the runner's next heat, unless that is late or another wants the
// device.
//
//   list                             the GpuInfos
//   claim [UUID...]                  the UUID that it has locked, or null if all are still busy
//   open {buffers, probe}            makes the context, and returns {driver}, or {busy} with why it cannot
//   run GpuRun                       a GpuOutcome
//   fetch {written, part}            as GpuExecutor::fetch()
//   close                            frees all that the heat had
#pragma once

#include "common/helper/helper.h"
#include "common/model/evidence.h"
#include "worker/host/job_context.h"

namespace ksweep {

struct GpuOutcome {
  std::optional<Failure> failure;
  std::vector<double> samples_us;
  std::optional<Conditions> conditions;
};
const JsonType& json_type(Of<GpuOutcome>);

// The process for the API that serves that kind of target.
Helper& gpu_process_for(JobContext& context, TargetKind kind);

}  // namespace ksweep
