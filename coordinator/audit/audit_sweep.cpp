#include "coordinator/audit/audit_sweep.h"

#include <algorithm>

#include "common/text.h"
#include "coordinator/audit/audit_heat.h"
#include "coordinator/course/course.h"
#include "coordinator/inventory/space.h"
#include "coordinator/report/report_builder.h"
#include "coordinator/schedule/case_work.h"

namespace ksweep {
namespace {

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

class SweepAuditor {
 public:
  SweepAuditor(Reading& reading, Audit& audit, const CaseVisit& visit)
      : reading_(reading), audit_(audit), visit_(visit) {}

  MergeSource run() {
    if (reading_.attempt(kSweepPath, [&] { sweep_ = load<StoredSweep>(kSweepPath); })) check_sweep();
    derived_.sha256 = reading_.index_sha256();
    derived_.evidence_folder = reading_.folder();
    derived_.evidence_files.assign(reading_.loaded().begin(), reading_.loaded().end());
    derived_.blob_folder = audit_.folder;
    return std::move(derived_);
  }

 private:
  template <class T>
  T load(const std::string& path) {
    return from_json<T>(reading_.load(path));
  }

  void check_sweep() {
    ReportBuilder builder(sweep_);
    std::size_t cases = 0;
    std::size_t results = 0;
    for (std::size_t batch = 0; batch < sweep_.plan.batches.size(); ++batch) {
      reading_.attempt(cases_path(batch), [&] {
        for (CaseEvidence& evidence : load<CasesFile>(cases_path(batch)).cases) {
          ++cases;
          results += evidence.planned.most_results();
          check_case(std::move(evidence), reading_.in(cases_path(batch)), builder);
        }
      });
    }
    for (const auto& [heat, keys] : unclaimed_keys_) {
      reading_.in(heat_path(heat))
          .require(keys.empty(), Flaw::wrong_toggle, "an entrant has a build key that none of its variants has");
    }
    for (const auto& [name, hash] : builder.blobs()) check_blob(name, hash);
    if (!reading_.is_whole()) return;
    reading_.in(kSweepPath)
        .require(cases == sweep_.plan.cases && results == sweep_.plan.results, Flaw::wrong_plan,
                 "the plan has {} cases and {} results, and the evidence {} and {}", sweep_.plan.cases,
                 sweep_.plan.results, cases, results);
    reading_.attempt(kSweepPath, [&] { derived_.head = builder.head(reading_.index_sha256()); });
  }

  void check_blob(const std::string& name, const Digest& hash) {
    ++audit_.files;
    derived_.blobs.push_back(name);
    const fs::path path = audit_.folder / name;
    const Findings findings(audit_.findings, name);
    if (findings.require(std::ranges::count(name, '/') == 1 && fs::is_regular_file(path), Flaw::changed_file,
                         "it is missing"))
      findings.require(sha256_of_file(path) == hash, Flaw::changed_file, "its content does not have its hash");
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
      findings.require(
          has_pin(toolchain_need(variant.program.language, planned.target), &Capability::identity, build.toolchain),
          Flaw::wrong_plan, "{} was built by another toolchain than the sweep's", name);
      const Digest& object = objects_.emplace(build.key, build.descriptor->object).first->second;
      findings.require(object == build.descriptor->object, Flaw::wrong_toggle, "{} has the build key of another object",
                       name);
      if (build.scans.size() != planned.scans.size()) throw Error("{} does not have one outcome for each scan", name);
    }
  }

  // A sweep that was resumed by a later release may have two pins for a need.
  template <class T>
  bool has_pin(const Need& need, T Capability::* part, const T& value) const {
    return std::ranges::any_of(sweep_.pins,
                               [&](const Capability& pin) { return pin.need == need && pin.*part == value; });
  }

  void check_case(CaseEvidence evidence, const Findings& findings, ReportBuilder& builder) {
    const Case& planned = evidence.planned;
    findings.require(evidence.record || sweep_.state != SweepState::finished || !sweep_.cut_short.empty(),
                     Flaw::wrong_plan, "{} / {} has no record", planned.kernel, planned.scenario);
    if (evidence.record && !check_record(planned, *evidence.record, findings)) {
      reading_.give_up();
      return;
    }
    const CaseFigures figures(sweep_, evidence);
    SourceCase& said = derived_.cases.emplace_back(SourceCase{rows_of(sweep_, figures), planned.until});
    builder.add(figures, said.rows);
    for (std::uint32_t i = 0; i < figures.standing().size(); ++i) {
      if (!figures.standing().is_unfit(i)) said.keys.push_back(figures.standing().build(i).key);
    }
    audit_.results += said.keys.size();
    if (visit_) visit_(sweep_, figures);
  }

  // Unfolds it, and returns whether its heats allow deriving figures.
  bool check_record(const Case& planned, CaseRecord& record, const Findings& findings) {
    if (record.heat) unfold(record, planned, {});
    bool whole = true;
    for (Bout& bout : record.bouts) {
      bout.ran.reset();
      const std::string path = heat_path(bout.heat);
      if (!bout.failure) whole &= reading_.attempt(path, [&] { bout.ran = load<HeatFile>(path); });
    }
    const Standing standing(planned, record);
    check_builds(standing, findings);
    for (const Bout& bout : record.bouts) {
      bool is_sound = !bout.ran;
      if (bout.ran) reading_.attempt(heat_path(bout.heat), [&] { is_sound = check_heat(standing, bout); });
      whole &= is_sound;
    }
    if (!whole || record.failure) return whole;
    findings.require(
        record.device.empty() || has_pin({std::nullopt, planned.target}, &Capability::description, record.device),
        Flaw::wrong_plan, "{} / {} has another device than the sweep", planned.kernel, planned.scenario);
    const Step due = next_step(standing, {.spent = 1});
    findings.require(due.points.empty() && due.bouts.empty(), Flaw::missing_heat,
                     "{} / {} ended without a heat that was due", planned.kernel, planned.scenario);
    return true;
  }

  bool check_heat(const Standing& standing, const Bout& bout) {
    const HeatEvidence& heat = bout.ran->evidence;
    const HeatJob job = standing.heat_of(bout);
    reading_.in(heat_path(bout.heat))
        .require(has_pin({std::nullopt, standing.planned().target}, &Capability::description, heat.device),
                 Flaw::wrong_plan, "it ran on {}, which is not the sweep's device", heat.device);
    // Cases with other builds of the same objects may share the heat, whose keys are those of one of them.
    const auto [keys, is_new] = unclaimed_keys_.try_emplace(bout.heat);
    for (std::size_t i = 0; i < heat.entrants.size(); ++i) {
      if (is_new) keys->second.insert(i);
      if (i < job.entrants.size() && job.entrants[i].build_key == heat.entrants[i].entrant.build_key)
        keys->second.erase(i);
    }
    for (const Series& series : heat.series) audit_.visits += is_new ? series.visits.size() : 0;
    return audit_heat(job, heat, reading_.in(heat_path(bout.heat)));
  }

  Reading& reading_;
  Audit& audit_;
  const CaseVisit& visit_;
  StoredSweep sweep_;
  MergeSource derived_;
  std::map<Digest, Digest> objects_;                        // by build key
  std::map<Digest, std::set<std::size_t>> unclaimed_keys_;  // the entrants of each heat
};

}  // namespace

MergeSource audit_sweep(Reading& reading, Audit& audit, const CaseVisit& visit) {
  return SweepAuditor(reading, audit, visit).run();
}

}  // namespace ksweep
