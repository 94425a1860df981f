#pragma once

#include "worker/host/workbench.h"

namespace ksweep {

// A Scanned, or an Aborted if this host lacks the program.
Answer run_scan(Workbench& bench, const ScanJob& job);

}  // namespace ksweep
