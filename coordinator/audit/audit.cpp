#include "coordinator/audit/audit.h"

#include <algorithm>

#include "coordinator/audit/audit_sweep.h"
#include "coordinator/audit/json_difference.h"
#include "coordinator/merge/join.h"
#include "coordinator/report/draft.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/surveys.h"

namespace ksweep {
namespace {

Flaw flaw_at(const std::string& path) {
  if (path.ends_with(".evidence_sha256")) return Flaw::broken_seal;
  if (path.find(".timing.") != std::string::npos) return Flaw::wrong_median;
  return path.starts_with(".comparisons[") || path.starts_with(".candidates[") ? Flaw::wrong_ratio : Flaw::wrong_report;
}

// Whether reports with evidence of version 1 lack the key.
bool is_newer_key(const std::string& path) {
  return path.ends_with(".warning_kinds") || path.ends_with(".counts.unchecked");
}

// What a folder's report.json and survey files must hold.
class Expected final : public Excerpt {
 public:
  Expected() : Excerpt(SIZE_MAX) {}

  void add(const CaseRows& rows) override {
    Excerpt::add(rows);
    add_to_survey(surveys_, rows);
  }

  void hold_against(Reading& reading, const nlohmann::json& stored) const {
    const auto check = [&](const std::string& file, const nlohmann::json& found, const Json& derived) {
      find_differences(found, derived, [&](const std::string& path, const std::string& what) {
        const bool is_too_new = reading.version() == 1 && what == "is missing" && is_newer_key(path);
        reading.in(file).require(is_too_new, flaw_at(path), "{} {}", path, what);
      });
    };
    for (const auto& survey : surveys_) {
      std::string derived;
      survey.second.write_to([&](std::string_view piece) { derived += piece; });
      reading.attempt(survey.first,
                      [&] { check(survey.first, reading.parse<nlohmann::json>(survey.first), Json::parse(derived)); });
    }
    check(kReportPath, stored, report());
  }

 private:
  SurveyFiles surveys_;
};

void read_sources(Reading& reading, Audit& audit, const CaseVisit& visit) {
  for (const auto& seal : reading.seals()) {
    const std::string& path = seal.first;
    const std::string root = source_folder(seal.second);
    reading.attempt(path, [&] {
      if (path != root + kSurveyPath && path != root + kIndexPath) throw Error("it is not where its hash puts it");
      const Json content = reading.load(path);
      if (path.ends_with(kSurveyPath)) {
        audit.imported += audit.sources.emplace_back(survey_source(content)).cases.size();
        return;
      }
      Reading inner(audit.folder, root, audit.findings);
      audit.sources.push_back(audit_sweep(inner, audit, visit));
      if (!inner.is_whole()) reading.give_up();
    });
  }
}

}  // namespace

Audit audit_report(const fs::path& report, const CaseVisit& visit) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(report, ignored) ? report / kReportPath : report;
  finish_replacing(file.parent_path());
  if (!fs::is_regular_file(file, ignored))
    throw UsageError("{} is not a report: there is no file {}", report.native(), file.native());
  Audit audit{.folder = file.parent_path()};
  Reading reading(audit.folder, "", audit.findings);
  audit.evidence_sha256 = reading.index_sha256();
  nlohmann::json stored;
  reading.attempt(kReportPath, [&] { stored = reading.parse<nlohmann::json>(file.filename()); });
  if (stored.contains("schema_version") && stored["schema_version"].is_number() &&
      stored["schema_version"] > kReportVersion)
    throw UsageError("{} has schema_version {} and needs a newer ksweep", file.native(),
                     stored["schema_version"].dump());
  if (reading.version() > kEvidenceVersion)
    throw UsageError("{} has evidence of version {} and needs a newer ksweep", report.native(), reading.version());

  const bool is_merged = !reading.seals().empty() && reading.seals().begin()->first.starts_with(kSourcesFolder);
  if (is_merged) {
    read_sources(reading, audit, visit);
  } else {
    audit.sources.push_back(audit_sweep(reading, audit, visit));
  }
  if (reading.is_whole()) {
    reading.attempt(kReportPath, [&] {
      Expected expected;
      put_in_order(audit.sources);
      const auto add = [&](const CaseRows& rows) { expected.add(rows); };
      if (!is_merged) std::ranges::for_each(audit.sources[0].cases, add, &SourceCase::rows);
      expected.finish(is_merged ? join_sources(audit.sources, audit.evidence_sha256, add) : audit.sources[0].head);
      expected.hold_against(reading, stored);
    });
  }
  std::ranges::stable_sort(audit.findings, {}, &Finding::flaw);
  return audit;
}

Audit sound_report(const fs::path& report, std::string_view user, const CaseVisit& visit) {
  Audit audit = audit_report(report, visit);
  if (audit.findings.empty()) return audit;
  const auto& [flaw, file, detail] = audit.findings[0];
  throw UsageError(
      "{} needs a whole report folder that passes `ksweep audit`, and {} does not: {}: {}: {}. `ksweep diff` also "
      "takes "
      "a survey file, or a report.json alone",
      user, report.native(), name_of(flaw), one_line(file), one_line(detail));
}

}  // namespace ksweep
