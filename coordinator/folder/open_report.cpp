#include "coordinator/folder/open_report.h"

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/codec/stored_json.h"
#include "coordinator/folder/draft.h"
#include "coordinator/results/paths.h"

namespace ksweep {
namespace {

// The report's survey file of the other's name, or else its only one of that model.
ReportFile survey_in(const ReportFile& report, const ReportFile& other) {
  const std::string& model = other.report.models.at(0).name;
  std::set<std::string> names;
  for (const ResultRow& row : report.report.results) {
    if (row.model == model) names.insert(survey_path(model, row.target));
  }
  if (names.contains(other.file.filename())) return open_report(report.folder() / other.file.filename());
  if (names.size() == 1) return open_report(report.folder() / *names.begin());
  throw UsageError("{} is a survey of {} on one target, and {} has it on {}; name a survey file of that report instead",
                   other.file.native(), json_text(model), report.file.native(), counted(names.size(), "target"));
}

}  // namespace

ReportFile open_report(const fs::path& path, const std::string& fallback_target, Detail detail) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(path, ignored) ? path / kReportPath : path;
  finish_replacing(file.parent_path());
  if (!fs::exists(file, ignored))
    throw UsageError("{} is not a report or a survey file: there is no file {}", path.native(), file.native());
  return parse_report_file(file, fallback_target, detail);
}

std::pair<ReportFile, ReportFile> open_comparable(const fs::path& before, const fs::path& after) {
  ReportFile first = open_report(before);
  ReportFile second = open_report(after);
  if (first.survey && !second.survey) second = survey_in(second, first);
  if (second.survey && !first.survey) first = survey_in(first, second);
  return {std::move(first), std::move(second)};
}

}  // namespace ksweep
