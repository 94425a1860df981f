#include "coordinator/formats/report_file.h"

#include <set>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/codec/json.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/content_hash.h"
#include "coordinator/formats/plain_json.h"
#include "coordinator/formats/report_json.h"
#include "coordinator/formats/report_keys.h"
#include "coordinator/formats/surveys.h"
#include "coordinator/results/paths.h"

namespace ksweep {
namespace {

ResultRow imported_result(const SurveyHead& head, const std::string& target, SurveyPair pair) {
  ResultRow row{
      {head.model, std::move(pair.spec), std::move(pair.kernel), std::move(pair.scenario), target}, "default", pair.ok};
  row.status = pair.ok ? Status::ok : pair.object ? Status::launch_error : Status::compile_error;
  if (!pair.ok) row.reason = one_line(pair.reason);
  row.symbol = std::move(pair.symbol);
  row.object = pair.object;
  row.seconds = std::max(pair.seconds, 0.0);
  row.imported = true;
  return row;
}

void read_survey(Json json, const std::string& fallback_target, ReportFile& read) {
  SurveyInfo& survey = read.survey.emplace();
  if (!json["pairs"].is_array()) throw Error("`pairs` must be a list");
  Json pairs = std::exchange(json["pairs"], Json::array());
  const auto head = from_json<SurveyHead>(json);
  if (!json["target"].is_string()) {
    const std::string stem = read.file.stem();
    const std::string named = stem.substr(stem.rfind('.') + 1);
    json["target"] = survey_path(head.model, named) == read.file.filename() ? named
                     : fallback_target.empty()                              ? kUnknownTarget
                                                                            : fallback_target;
  }
  survey = {json["target"], head};
  Report& report = read.report;
  report.models = {{{head.model, head.inventory}}};
  std::set<CaseName> names;
  for (const Json& pair : pairs) {
    try {
      ResultRow row = imported_result(head, survey.target, from_json<SurveyPair>(pair));
      if (!names.insert(row).second) throw Error("{} is listed twice", name_of_result(row, row.variant));
      report.counts.failed += row.ok ? 0 : 1;
      report.results.push_back(std::move(row));
    } catch (const Error& error) {
      throw Error("pair {}: {}", report.results.size() + 1, error.what());
    }
  }
  report.counts.results = report.results.size();
  json["pairs"] = std::move(pairs);
  survey.text = json_text(json, kReportLayout) + '\n';
  survey.sha256 = content_sha256(json);
}

void check_report(const Report& report) {
  if (std::cmp_not_equal(std::ranges::count(report.results, false, &ResultRow::ok), report.counts.failed))
    throw Error("`counts.failed` does not fit its results");
  std::set<std::tuple<CaseName, std::string, std::string, Digest>> names;
  for (const ResultRow& row : report.results) {
    const bool is_merged = !report.sources.empty();
    if (!names.emplace(row, row.variant, is_merged ? row.device : "", is_merged ? row.toolchain : Digest{}).second)
      throw Error("it lists {} twice", name_of_result(row, row.variant));
  }
}

// Adds what surveys and the reports of earlier releases lack.
void complete_results(Report& report) {
  for (ResultRow& row : report.results) {
    while (row.warning_kinds.size() < row.warnings.size())
      row.warning_kinds.push_back(kind_of_old_warning(row.warnings[row.warning_kinds.size()]));
    if (!row.steps.empty()) continue;
    const CodeObjectRow* object = row.resources.empty() ? report.find_object(row.object) : nullptr;
    row.steps = {
        {StepKind::launch, LaunchRow{row.symbol, row.object, object != nullptr ? object->resources : row.resources}}};
  }
}

}  // namespace

void ReportFile::refuse(std::string_view cause) const {
  throw UsageError("{}: it is not a {}: {}", file.native(), survey ? "survey file" : "report", one_line(cause));
}

ReportFile parse_report_file(const fs::path& file, const std::string& fallback_target, Detail detail) {
  Json json;
  try {
    json = parse_plain_json(detail == Detail::whole
                                ? read_file(file)
                                : with_emptied(read_file(file), {"rounds", "rounds_us", "conditions", "validation",
                                                                 "previous", "points", "candidates"}));
  } catch (const Error& error) {
    throw UsageError("{}: it is not JSON in UTF-8: {}", file.native(), one_line(error.what()));
  }
  if (!json.contains("pairs") && !json.contains("results"))
    throw UsageError("{}: it has neither a report's `results` nor a survey's `pairs`", file.native());
  require_known_version(json, file);
  ReportFile read{file};
  try {
    if (json.contains("pairs")) {
      read_survey(std::move(json), fallback_target, read);
    } else {
      read.report = from_json<Report>(json);
      check_report(read.report);
      read.report.counts.unchecked = std::ranges::count_if(read.report.results, &ResultRow::is_unchecked);
    }
  } catch (const Error& error) {
    read.refuse(error.what());
  }
  complete_results(read.report);
  return read;
}

void require_known_version(const Json& report, const fs::path& file) {
  const auto version = report.find("schema_version");
  if (version != report.end() && version->is_number() && version->get<double>() > kReportVersion)
    throw UsageError("{} has schema_version {} and needs a newer ksweep", file.native(), dump(*version));
}

}  // namespace ksweep
