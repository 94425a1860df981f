#pragma once

#include "common/base/files.h"
#include "coordinator/results/sink.h"

namespace ksweep {

// Writes the merge of reports and survey files to a folder, which may be one of them, and passes it through the sink.
// Returns its head. Throws UsageError, with nothing written, unless each report passes its audit. `target` is for
// the surveys that name none.
Report merge_reports(const std::vector<fs::path>& inputs, const std::string& target, const fs::path& folder,
                     Sink& sink);

}  // namespace ksweep
