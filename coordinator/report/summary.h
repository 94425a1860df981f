#pragma once

#include "common/files.h"
#include "common/json.h"

namespace ksweep {

// report.json for people. `folder` is where the report is, if it was written.
std::string summarize(const Json& report, const fs::path& folder);

}  // namespace ksweep
