// From a stored sweep to its report.
#pragma once

#include "common/files.h"
#include "coordinator/report/stored_cases.h"

namespace ksweep {

// Throws UsageError if a report could not be written there. Leaves nothing behind.
inline void check_report_folder(const fs::path& folder) { check_output_folder(folder, "the report"); }

// Returns report.json. Unless `folder` is empty, writes the whole report there, in place of an earlier one; files that
// no report put there are left alone.
Json make_report(Archive& archive, const Snapshot& snapshot, const fs::path& folder);

// Under a gate only new failures and regressions count against it.
bool has_passed(const Json& report);

// The winning params of each tuned case.
Json best_params(const Json& report);

// report.json's text: indented, with each result and comparison on one line.
std::string format_report(const Json& report);

}  // namespace ksweep
