#pragma once

#include "common/base/files.h"
#include "coordinator/store/archive.h"

namespace ksweep {

// Throws UsageError unless a report can go to `out` or, if that is empty, to a new folder.
void check_out(const fs::path& out);

// Where a sweep's report goes: to `out`, unless that is empty, or holds the report that the sweep's gate failed
// against.
fs::path report_folder_for(Archive& archive, const Snapshot& snapshot, const fs::path& out);

}  // namespace ksweep
