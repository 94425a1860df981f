#pragma once

#include "coordinator/formats/report_file.h"

namespace ksweep {

// Reads a report or a survey file as a user names it: a folder stands for its report.json. Throws UsageError.
ReportFile open_report(const fs::path& path, const std::string& fallback_target = "", Detail detail = Detail::whole);

// The same for two that are to be compared. Beside a survey, a report is read as its own survey of that model.
std::pair<ReportFile, ReportFile> open_comparable(const fs::path& before, const fs::path& after);

}  // namespace ksweep
