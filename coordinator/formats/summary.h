#pragma once

#include "common/base/files.h"
#include "coordinator/results/report.h"

namespace ksweep {

// A report as text for a terminal. `folder` is where the report is, if it was written.
std::string summarize(const Report& report, const fs::path& folder);

// Parts of that text, which are empty where the report has no such thing.
std::string summarize_tuning(const Report& report);
std::string summarize_resources(const Report& report);
std::string summarize_gate(const Report& report);
std::string summarize_fast_p(const Report& report);

}  // namespace ksweep
