#include "coordinator/report/report_file.h"

#include "common/text.h"
#include "coordinator/audit/plain_json.h"
#include "coordinator/report/draft.h"
#include "coordinator/report/evidence_files.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/totals.h"

namespace ksweep {

void ReportFile::refuse(const std::exception& cause) const {
  std::string_view words = cause.what();
  if (words.starts_with("[json.")) words.remove_prefix(words.find(']') + 1);
  throw UsageError("{}: it is not a {}: {}", file.native(), is_survey() ? "survey file" : "report", one_line(words));
}

ReportFile read_report_file(const fs::path& path) {
  std::error_code ignored;
  finish_replacing(fs::is_directory(path, ignored) ? path : path.parent_path());
  ReportFile read{fs::is_directory(path, ignored) ? path / kReportPath : path};
  if (!fs::exists(read.file, ignored))
    throw UsageError("{} is not a report or a survey file: there is no file {}", path.native(), read.file.native());
  try {
    const std::string content = read_file(read.file);
    require_plain_json(content);
    read.json = nlohmann::json::parse(content);
  } catch (const Error& error) {
    throw UsageError("{}: it is not JSON in UTF-8: {}", read.file.native(), one_line(error.what()));
  }
  if (!read.is_survey() && !read.json.contains("results"))
    throw UsageError("{}: it has neither a report's `results` nor a survey's `pairs`", read.file.native());
  if (const auto version = read.json.value("schema_version", nlohmann::json());
      version.is_number() && version > kReportVersion)
    throw UsageError("{} has schema_version {} and needs a newer ksweep", read.file.native(), version.dump());
  return read;
}

Json ReportFile::head() const {
  if (is_survey()) throw UsageError("{} is a survey file; `ksweep merge` makes a report of it", file.native());
  try {
    Json found = Json::object();
    for (const auto& [key, value] : json.items())
      found[key] = key == "results" || key == "comparisons" || key == "tuning" ? Json::array() : Json(value);
    const auto failed =
        std::ranges::count_if(json.at("results"), [](const nlohmann::json& row) { return row.at("ok") != true; });
    if (found.at("counts").at("failed") != failed) throw Error("`counts.failed` does not fit its results");
    // An old report lacks this count.
    found["counts"]["unchecked"] = std::ranges::count_if(json.at("results"), [](const nlohmann::json& row) {
      return row.at("ok") == true && row.value("validation", nlohmann::json()).is_null();
    });
    has_passed(found);
    return found;
  } catch (const std::exception& error) {
    refuse(error);
  }
}

void replay(ReportFile report, Sink& sink) {
  const Json head = report.head();
  try {
    std::vector<CaseRows> cases;
    std::map<std::string, std::size_t> positions;
    for (const auto& [name, list] : {std::pair{"results", &CaseRows::results},
                                     {"comparisons", &CaseRows::comparisons},
                                     {"tuning", &CaseRows::tuning}}) {
      auto& stored = report.json.at(name).get_ref<nlohmann::json::array_t&>();
      for (nlohmann::json& plain : stored) {
        Json row = std::exchange(plain, nullptr);
        const auto [position, is_new] = positions.emplace(key_from(row, kCaseKeys), cases.size());
        if (is_new) cases.emplace_back();
        (cases[position->second].*list).push_back(std::move(row));
      }
    }
    for (const CaseRows& rows : cases) sink.add(rows);
    sink.finish(head);
  } catch (const Json::exception& error) {
    report.refuse(error);
  }
}

}  // namespace ksweep
