#pragma once

#include "common/model/job.h"
#include "worker/host/job_context.h"

namespace ksweep {

// A Scanned, or an Aborted if this host lacks the program.
Answer run_scan(JobContext& context, const ScanJob& job);

}  // namespace ksweep
