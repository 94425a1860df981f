// The one reader of reports and survey files. It takes a file at its word; an audit is what checks a report.
#pragma once

#include "common/base/files.h"
#include "common/codec/json_type.h"
#include "coordinator/results/sink.h"

namespace ksweep {

constexpr const char* kUnknownTarget = "unknown";

// What a survey file has besides its pairs.
struct SurveyInfo {
  std::string target;
  ScanSummary scans;
  std::string text;  // the file's content with a key `target`, which is what a merged report keeps of it
  Digest sha256;     // of that content
};

struct ReportFile {
  fs::path file;
  Report report;  // each pair of a survey is an `imported` result of the variant `default`
  std::optional<SurveyInfo> survey;

  fs::path folder() const { return file.has_parent_path() ? file.parent_path() : "."; }
  // Throws UsageError, which says that the file is not a report or not a survey file, and why.
  [[noreturn]] void refuse(std::string_view cause) const;
};

// `without_rounds` leaves out what makes up most of a report: rounds, validations, previous results and points.
enum class Detail : std::uint8_t { whole, without_rounds };

// A survey's target is the one that it states, or that its name gives as in MODEL.TARGET.json, or else the fallback.
// Throws UsageError.
ReportFile parse_report_file(const fs::path& file, const std::string& fallback_target = "",
                             Detail detail = Detail::whole);

// Throws UsageError if the report is from a newer release.
void require_known_version(const Json& report, const fs::path& file);

}  // namespace ksweep
