#include "coordinator/evidence/audit.h"

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/codec/json.h"
#include "common/codec/stored_json.h"
#include "coordinator/evidence/audit_sweep.h"
#include "coordinator/evidence/json_difference.h"
#include "coordinator/folder/draft.h"
#include "coordinator/formats/plain_json.h"
#include "coordinator/formats/report_keys.h"
#include "coordinator/formats/surveys.h"
#include "coordinator/join/join.h"
#include "coordinator/results/excerpt.h"
#include "coordinator/results/paths.h"

namespace ksweep {
namespace {

FindingKind kind_at(const std::string& path) {
  if (path.ends_with(".evidence_sha256")) return FindingKind::broken_seal;
  if (path.find(".timing.") != std::string::npos) return FindingKind::wrong_median;
  return path.starts_with(".comparisons[") || path.starts_with(".candidates[") ? FindingKind::wrong_ratio
                                                                               : FindingKind::wrong_report;
}

// Whether reports with evidence of version 1 lack the key.
bool is_newer_key(const std::string& path) {
  const bool is_of_result = path.starts_with(".results[");
  return path.ends_with(".counts.unchecked") ||
         (is_of_result &&
          (path.ends_with("].warning_kinds") || path.ends_with("].params") || path.ends_with("].steps")));
}

// What a folder's report.json and survey files must hold.
class ExpectedFiles final : public Excerpt {
 public:
  ExpectedFiles() : Excerpt(SIZE_MAX) {}

  void add(const CaseRows& rows) override {
    Excerpt::add(rows);
    add_to_survey(surveys_, rows);
  }

  void compare_with(EvidenceReader& reader, const Json& stored) const {
    const auto check = [&](const std::string& file, const Json& found, const Json& derived) {
      find_differences(found, derived, [&](const std::string& path, const std::string& what) {
        const bool is_too_new = reader.version() == 1 && what == "is missing" && is_newer_key(path);
        reader.in(file).require(is_too_new, kind_at(path), "{} {}", path, what);
      });
    };
    for (const auto& survey : surveys_) {
      std::string derived;
      survey.second.write_to([&](std::string_view piece) { derived += piece; });
      reader.attempt(survey.first, [&] {
        check(survey.first, parse_plain_json(read_file(reader.folder() / survey.first)), parse_json_text(derived));
      });
    }
    check(kReportPath, stored, to_json(report()));
  }

 private:
  SurveyWriters surveys_;
};

void read_sources(EvidenceReader& reader, Audit& audit, const CaseVisit& visit) {
  for (const auto& listed : reader.hashes()) {
    const std::string& path = listed.first;
    const std::string root = source_folder(listed.second);
    reader.attempt(path, [&] {
      if (path != root + kSurveyPath && path != root + kIndexPath) throw Error("it is not where its hash puts it");
      if (path.ends_with(kSurveyPath)) {
        const MergeSource& source = audit.sources.emplace_back(survey_source(parse_report_file(audit.folder / path)));
        reader.check_hash(path, source.sha256);
        audit.imported += source.cases.size();
        return;
      }
      EvidenceReader inner(audit.folder, root, audit.findings);
      reader.check_hash(path, inner.index_sha256());
      audit.sources.push_back(audit_sweep(inner, audit, visit));
      if (!inner.is_whole()) reader.give_up();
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
  EvidenceReader reader(audit.folder, "", audit.findings);
  audit.evidence_sha256 = reader.index_sha256();
  Json stored;
  reader.attempt(kReportPath, [&] { stored = parse_plain_json(read_file(file)); });
  require_known_version(stored, file);
  if (reader.version() > kEvidenceVersion)
    throw UsageError("{} has evidence of version {} and needs a newer ksweep", report.native(), reader.version());

  const bool is_merged = !reader.hashes().empty() && reader.hashes().begin()->first.starts_with(kSourcesFolder);
  if (is_merged) {
    read_sources(reader, audit, visit);
  } else {
    audit.sources.push_back(audit_sweep(reader, audit, visit));
  }
  if (reader.is_whole()) {
    reader.attempt(kReportPath, [&] {
      ExpectedFiles expected;
      put_in_order(audit.sources);
      const auto add = [&](const CaseRows& rows) { expected.add(rows); };
      if (!is_merged) std::ranges::for_each(audit.sources[0].cases, add, &SourceCase::rows);
      expected.finish(is_merged ? join_sources(audit.sources, audit.evidence_sha256, add) : audit.sources[0].head);
      expected.compare_with(reader, stored);
    });
  }
  std::ranges::stable_sort(audit.findings, {}, &Finding::kind);
  return audit;
}

Audit sound_report(const fs::path& report, std::string_view user, const CaseVisit& visit) {
  Audit audit = audit_report(report, visit);
  if (audit.findings.empty()) return audit;
  const auto& [kind, file, detail] = audit.findings[0];
  throw UsageError(
      "{} needs a whole report folder that passes `ksweep audit`, and {} does not: {}: {}: {}. `ksweep diff` also "
      "takes "
      "a survey file, or a report.json alone",
      user, report.native(), name_of(kind), one_line(file), one_line(detail));
}

}  // namespace ksweep
