// A GPU process is the helper process in which a runner loads a vendor's library and holds a context. It holds the
// device's lock for as long as it lives. It stays for the runner's next heat, unless that is late or another wants the
// device.
//
//   list                             the GpuInfos
//   claim [UUID...]                  the UUID that it has locked, or null if all are still busy
//   open {buffers, probe, key}       makes the context, and returns {driver, fingerprints}, or {busy} with why it
//                                    cannot. With a key, it takes fingerprints if it can
//   run GpuRun                       a GpuOutcome
//   fetch {written, part}            uploads what the runner has written, and downloads the part
//   fingerprint {written, part}      the same, but it returns the part's fingerprint
//   compare {written, part}          the same, but it returns whether the part is as in its image
//   close                            frees all that the heat had
#pragma once

#include "common/helper/helper.h"
#include "common/model/evidence.h"
#include "worker/gpu/executor.h"
#include "worker/host/job_context.h"

namespace ksweep {

struct GpuOutcome {
  std::optional<Failure> failure;
  std::vector<double> samples_us;
  std::optional<Conditions> conditions;
  std::vector<KnownPart> known;
};
const JsonType& json_type(Of<GpuOutcome>);

// The process for the API that serves that kind of target.
Helper& gpu_process_for(JobContext& context, TargetKind kind);

// The body of such a process for NVIDIA's GPUs, for `ksweep-worker --cuda-process`.
void serve_cuda();

}  // namespace ksweep
