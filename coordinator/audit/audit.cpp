#include "coordinator/audit/audit.h"

#include <algorithm>

#include "common/text.h"
#include "coordinator/audit/audit_heat.h"
#include "coordinator/audit/json_difference.h"
#include "coordinator/audit/plain_json.h"
#include "coordinator/course/course.h"
#include "coordinator/inventory/space.h"
#include "coordinator/report/report_builder.h"
#include "coordinator/schedule/case_work.h"

namespace ksweep {
namespace {

template <class AnyJson>
AnyJson parse_file(const fs::path& path) {
  const std::string text = read_file(path);
  require_plain_json(text);
  return AnyJson::parse(text);
}

// The compiler may have added scratch tensors, and nothing else.
bool follows_plan(const Descriptor& descriptor, const Variant& variant, const std::string& target) {
  Launch launch = descriptor.launch;
  while (launch.tensors.size() > variant.launch.tensors.size() && launch.tensors.back().access == Access::scratch &&
         !launch.args.empty()) {
    launch.tensors.pop_back();
    launch.args.pop_back();
  }
  return launch == described_launch(variant.launch, target) &&
         (variant.program.language != Language::cpp || descriptor.symbol == variant.program.entry);
}

Flaw flaw_at(const std::string& path) {
  if (path.find(".timing.") != std::string::npos) return Flaw::wrong_median;
  return path.starts_with(".comparisons[") || path.starts_with(".candidates[") ? Flaw::wrong_ratio : Flaw::wrong_report;
}

class Auditor {
 public:
  Auditor(fs::path report, const CaseVisit& visit)
      : folder_(report.parent_path()), report_(std::move(report)), visit_(visit) {}

  Audit run() {
    nlohmann::json report;
    attempt(kReportPath, [&] { report = parse_file<nlohmann::json>(report_); });
    if (report.contains("schema_version") && report["schema_version"].is_number() &&
        report["schema_version"] > kReportVersion) {
      throw UsageError("{} has schema_version {} and needs a newer ksweep", report_.native(),
                       report["schema_version"].dump());
    }
    attempt(kIndexPath, [&] {
      const Json index = parse_file<Json>(folder_ / kIndexPath);
      index_sha256_ = content_sha256(index);
      for (const Json& entry : index.at("evidence")) seals_[entry.at("path")] = from_json<Digest>(entry.at("sha256"));
    });
    if (attempt(kSweepPath, [&] { sweep_ = load<StoredSweep>(kSweepPath); })) check_sweep(report);
    std::ranges::stable_sort(audit_.findings, {}, &Finding::flaw);
    audit_.folder = folder_;
    audit_.evidence_sha256 = index_sha256_;
    return std::move(audit_);
  }

 private:
  Findings in(std::string file) { return {audit_.findings, std::move(file)}; }

  template <class Step>
  bool attempt(const std::string& file, Step step) {
    try {
      step();
      return true;
    } catch (const std::exception& error) {
      whole_ = false;
      return in(file).require(false, Flaw::unreadable, "{}", one_line(error.what()));
    }
  }

  template <class T>
  T load(const std::string& path) {
    const Json json = parse_file<Json>(folder_ / path);
    if (index_sha256_ && checked_.insert(path).second) {
      in(path).require(seals_[path] == content_sha256(json), Flaw::broken_seal, "its content is not what {} lists",
                       kIndexPath);
    }
    return from_json<T>(json);
  }

  void check_sweep(const nlohmann::json& report) {
    ReportBuilder builder(sweep_);
    std::size_t cases = 0;
    std::size_t results = 0;
    for (std::size_t batch = 0; batch < sweep_.plan.batches.size(); ++batch) {
      attempt(cases_path(batch), [&] {
        for (CaseEvidence& evidence : load<CasesFile>(cases_path(batch)).cases) {
          ++cases;
          results += evidence.planned.most_results();
          check_case(std::move(evidence), in(cases_path(batch)), builder);
        }
      });
    }
    for (const auto& [heat, keys] : unclaimed_keys_) {
      in(heat_path(heat))
          .require(keys.empty(), Flaw::wrong_toggle, "an entrant has a build key that none of its variants has");
    }
    for (const auto& blob : builder.blobs()) {
      ++audit_.files;
      const fs::path path = folder_ / blob.first;
      if (!in(blob.first).require(fs::is_regular_file(path), Flaw::changed_file, "it is missing")) continue;
      in(blob.first)
          .require(sha256_of_file(path) == blob.second, Flaw::changed_file, "its content does not have its hash");
    }
    if (!whole_) return;
    in(kSweepPath)
        .require(cases == sweep_.plan.cases && results == sweep_.plan.results, Flaw::wrong_plan,
                 "the plan has {} cases and {} results, and the evidence {} and {}", sweep_.plan.cases,
                 sweep_.plan.results, cases, results);
    for (const auto& survey : builder.surveys()) {
      attempt(survey.first,
              [&] { check_derived(survey.first, parse_file<nlohmann::json>(folder_ / survey.first), survey.second); });
    }
    attempt(kReportPath, [&] { check_derived(kReportPath, report, builder.finish(index_sha256_)); });
  }

  void check_derived(const std::string& file, const nlohmann::json& stored, const Json& derived) {
    find_differences(stored, derived, [&](const std::string& path, const std::string& what) {
      in(file).require(false, path.ends_with(".evidence_sha256") ? Flaw::broken_seal : flaw_at(path), "{} {}", path,
                       what);
    });
  }

  void check_builds(const Standing& standing, const Findings& findings) {
    const Case& planned = standing.planned();
    for (const Point& point : standing.record().points) {
      findings.require(planned.is_tuned() && point.variant.name == point_name(planned.tuning->axes, point.number),
                       Flaw::wrong_plan, "{} / {} has no point {}", planned.kernel, planned.scenario,
                       point.variant.name);
    }
    for (std::uint32_t i = 0; i < standing.size(); ++i) {
      const Build& build = standing.build(i);
      if (!build.descriptor) continue;
      const Variant& variant = standing.variant(i);
      const std::string name = fmt::format("{} / {} / {}", planned.kernel, planned.scenario, variant.name);
      findings.require(follows_plan(*build.descriptor, variant, planned.target), Flaw::wrong_plan,
                       "{} has another entry or launch than the plan", name);
      findings.require(build.toolchain == pin(toolchain_need(variant.program.language, planned.target)).identity,
                       Flaw::wrong_plan, "{} was built by another toolchain than the sweep's", name);
      const Digest& object = objects_.emplace(build.key, build.descriptor->object).first->second;
      findings.require(object == build.descriptor->object, Flaw::wrong_toggle, "{} has the build key of another object",
                       name);
      if (build.scans.size() != planned.scans.size()) throw Error("{} does not have one outcome for each scan", name);
    }
  }

  Capability pin(const Need& need) const {
    const auto found = std::ranges::find(sweep_.pins, need, &Capability::need);
    return found == sweep_.pins.end() ? Capability{} : *found;
  }

  void check_case(CaseEvidence evidence, const Findings& findings, ReportBuilder& builder) {
    const Case& planned = evidence.planned;
    findings.require(evidence.record || sweep_.state != SweepState::finished || !sweep_.cut_short.empty(),
                     Flaw::wrong_plan, "{} / {} has no record", planned.kernel, planned.scenario);
    if (evidence.record && !check_record(planned, *evidence.record, findings)) {
      whole_ = false;
      return;
    }
    const CaseFigures figures(sweep_, evidence);
    for (std::uint32_t i = 0; i < figures.standing().size(); ++i)
      audit_.results += figures.standing().is_unfit(i) ? 0 : 1;
    builder.add(figures);
    if (visit_) visit_(sweep_, figures);
  }

  // Unfolds it, and returns whether its heats allow deriving figures.
  bool check_record(const Case& planned, CaseRecord& record, const Findings& findings) {
    if (record.heat) unfold(record, planned, {});
    bool whole = true;
    for (Bout& bout : record.bouts) {
      bout.ran.reset();
      const std::string path = heat_path(bout.heat);
      if (!bout.failure) whole &= attempt(path, [&] { bout.ran = load<HeatFile>(path); });
    }
    const Standing standing(planned, record);
    check_builds(standing, findings);
    for (const Bout& bout : record.bouts) {
      bool is_sound = !bout.ran;
      if (bout.ran) attempt(heat_path(bout.heat), [&] { is_sound = check_heat(standing, bout); });
      whole &= is_sound;
    }
    if (!whole || record.failure) return whole;
    findings.require(record.device.empty() || record.device == pin({std::nullopt, planned.target}).description,
                     Flaw::wrong_plan, "{} / {} has another device than the sweep", planned.kernel, planned.scenario);
    const Step due = next_step(standing, {.spent = 1});
    findings.require(due.points.empty() && due.bouts.empty(), Flaw::missing_heat,
                     "{} / {} ended without a heat that was due", planned.kernel, planned.scenario);
    return true;
  }

  bool check_heat(const Standing& standing, const Bout& bout) {
    const HeatEvidence& heat = bout.ran->evidence;
    HeatJob job = standing.heat_of(bout);
    job.device = pin({std::nullopt, standing.planned().target});
    // Cases with other builds of the same objects may share the heat, whose keys are those of one of them.
    const auto [keys, is_new] = unclaimed_keys_.try_emplace(bout.heat);
    for (std::size_t i = 0; i < heat.entrants.size(); ++i) {
      if (is_new) keys->second.insert(i);
      if (i < job.entrants.size() && job.entrants[i].build_key == heat.entrants[i].entrant.build_key)
        keys->second.erase(i);
    }
    for (const Series& series : heat.series) audit_.visits += is_new ? series.visits.size() : 0;
    return audit_heat(job, heat, in(heat_path(bout.heat)));
  }

  fs::path folder_;
  fs::path report_;
  const CaseVisit& visit_;
  Audit audit_;
  StoredSweep sweep_;
  Digest index_sha256_;
  std::map<std::string, Digest> seals_;
  std::set<std::string> checked_;
  std::map<Digest, Digest> objects_;                        // by build key
  std::map<Digest, std::set<std::size_t>> unclaimed_keys_;  // the entrants of each heat
  bool whole_ = true;                                       // whether the evidence so far allows deriving the report
};

}  // namespace

Audit audit_report(const fs::path& report, const CaseVisit& visit) {
  std::error_code ignored;
  const fs::path file = fs::is_directory(report, ignored) ? report / kReportPath : report;
  if (!fs::is_regular_file(file, ignored))
    throw UsageError("{} is not a report: there is no file {}", report.native(), file.native());
  return Auditor(file, visit).run();
}

}  // namespace ksweep
