#pragma once

#include "common/files.h"
#include "common/json.h"

namespace ksweep {

// report.json for people. `folder` is where the report is, if it was written.
std::string summarize(const Json& report, const fs::path& folder);

// Parts of it, which are empty where the report has no such thing.
std::string summarize_tuning(const Json& report);
std::string summarize_gate(const Json& report);

}  // namespace ksweep
