// A report.json or a survey file as a user names it, taken at its word.
#pragma once

#include "common/files.h"
#include "coordinator/report/sink.h"

namespace ksweep {

struct ReportFile {
  fs::path file;
  nlohmann::json json;

  bool is_survey() const { return json.contains("pairs"); }
  fs::path folder() const { return file.has_parent_path() ? file.parent_path() : "."; }
  // Throws UsageError unless it is a report whose counts fit its results.
  Json head() const;
  // Throws UsageError, with the cause of its being no such file.
  [[noreturn]] void refuse(const std::exception& cause) const;
};

// A folder stands for its report.json. Throws UsageError.
ReportFile read_report_file(const fs::path& path);

// Passes a report through the sink.
void replay(ReportFile report, Sink& sink);

}  // namespace ksweep
