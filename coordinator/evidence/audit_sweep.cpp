#include "coordinator/evidence/audit_sweep.h"

#include "common/codec/stored_json.h"
#include "coordinator/evidence/audit_heat.h"
#include "coordinator/inventory/evaluate_variant.h"
#include "coordinator/inventory/space.h"
#include "coordinator/results/paths.h"
#include "coordinator/results/report_builder.h"
#include "coordinator/schedule/case_needs.h"
#include "coordinator/strategy/next_work.h"

namespace ksweep {
namespace {

// The compilers may have added scratch tensors, each as a step's further argument, and nothing else.
bool follows_plan(const Build& build, const Variant& variant, const Target& target) {
  const auto& [tensors, steps] = build.executable.value();
  const std::size_t planned = variant.tensors.size();
  if (steps.size() != variant.steps.size() || tensors.size() < planned ||
      !std::ranges::equal(std::span(tensors).first(planned), variant.tensors))
    return false;
  const std::span<const Tensor> added = std::span(tensors).subspan(planned);
  for (std::size_t i = 0; i < steps.size(); ++i) {
    const Step& step = variant.steps[i];
    Launch launch = steps[i].launch;
    while (!launch.args.empty() && find_tensor(added, launch.args.back().tensor) != nullptr) launch.args.pop_back();
    const bool has_own_entry = step.kind == StepKind::launch && traits_of(step.program.language).has_c_entries;
    if (steps[i].kind != step.kind || launch != launch_to_run(step.launch, target) ||
        steps[i].object != build.steps[i].object || steps[i].symbol != build.steps[i].symbol ||
        (has_own_entry && steps[i].symbol != step.program.entry))
      return false;
  }
  return std::ranges::all_of(added, [](const Tensor& tensor) { return tensor.access == Access::scratch; });
}

// Tracing may give a variant other steps and more scratch, and a case more points.
bool follows_traced_plan(const CaseResults& results, const Case& stated) {
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    const Variant& variant = results.variant(i);
    const Variant& own = stated.variants.at(i < results.declared() ? i : results.tuned_variant(results.point(i).race));
    if (differing_tensor(variant.tensors, own.tensors) || (i < results.declared() && variant.name != own.name))
      return false;
  }
  return true;
}

class SweepAuditor {
 public:
  SweepAuditor(EvidenceReader& reader, Audit& audit, const CaseVisit& visit)
      : reader_(reader), audit_(audit), visit_(visit) {}

  MergeSource run() {
    if (reader_.attempt(kSweepPath, [&] { sweep_ = reader_.load<StoredSweep>(kSweepPath); })) check_sweep();
    derived_.sha256 = reader_.index_sha256();
    derived_.evidence_folder = reader_.folder();
    derived_.evidence_files.assign(reader_.loaded().begin(), reader_.loaded().end());
    derived_.blob_folder = audit_.folder;
    return std::move(derived_);
  }

 private:
  void check_sweep() {
    ReportBuilder builder(sweep_);
    std::size_t cases = 0;
    std::size_t results = 0;
    for (std::size_t batch = 0; batch < sweep_.plan.batches.size(); ++batch) {
      reader_.attempt(cases_path(batch), [&] {
        for (CaseEvidence& evidence : reader_.load<CasesFile>(cases_path(batch)).cases) {
          ++cases;
          results += evidence.planned.most_results();
          check_case(std::move(evidence), reader_.in(cases_path(batch)), builder);
        }
      });
    }
    for (const auto& [heat, keys] : unclaimed_keys_) {
      reader_.in(heat_path(heat))
          .require(keys.empty(), FindingKind::wrong_toggle,
                   "a variant of the heat has a build key that none of its cases has");
    }
    for (const auto& [name, hash] : builder.blobs()) check_blob(name, hash);
    if (!reader_.is_whole()) return;
    reader_.in(kSweepPath)
        .require(cases == sweep_.plan.cases && results == sweep_.plan.results, FindingKind::wrong_plan,
                 "the plan has {} cases and {} results, and the evidence {} and {}", sweep_.plan.cases,
                 sweep_.plan.results, cases, results);
    reader_.attempt(kSweepPath, [&] { derived_.head = builder.head(reader_.index_sha256()); });
  }

  void check_blob(const std::string& name, const Digest& hash) {
    ++audit_.files;
    derived_.blobs.push_back(name);
    const fs::path path = audit_.folder / name;
    const Findings findings(audit_.findings, name);
    if (findings.require(std::ranges::count(name, '/') == 1 && fs::is_regular_file(path), FindingKind::changed_file,
                         "it is missing"))
      findings.require(sha256_of_file(path) == hash, FindingKind::changed_file, "its content does not have its hash");
  }

  void check_builds(const CaseResults& results, const Findings& findings) {
    const Case& planned = results.planned();
    for (const Point& point : results.record().points) {
      findings.require(planned.autotunes || point.variant.name == point_name(planned.tuning.value().axes, point.number),
                       FindingKind::wrong_plan, "{} / {} has no point {}", planned.kernel, planned.scenario,
                       point.variant.name);
    }
    for (std::uint32_t i = 0; i < results.size(); ++i) {
      const Build& build = results.build(i);
      const Variant& variant = results.variant(i);
      const std::string name = fmt::format("{} / {} / {}", planned.kernel, planned.scenario, variant.name);
      findings.require(!build.executable || follows_plan(build, variant, planned.target), FindingKind::wrong_plan,
                       "{} has another entry or launch than the plan", name);
      for (std::size_t step = 0; step < build.steps.size(); ++step) {
        const StepBuild& built = build.steps[step];
        if (!built.object) continue;
        findings.require(has_pin(need_of_step(variant.steps[step], planned), &Capability::identity, built.toolchain),
                         FindingKind::wrong_plan, "{} was built by another toolchain than the sweep's", name);
        findings.require(objects_.emplace(built.key, built.object).first->second == built.object,
                         FindingKind::wrong_toggle, "{} has the build key of another object", name);
        if (built.scans.size() != (variant.steps[step].calls_python() ? 0 : planned.scans.size()))
          throw Error("{} does not have one outcome for each scan", name);
      }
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
                     FindingKind::wrong_plan, "{} / {} has no record", planned.kernel, planned.scenario);
    if (evidence.record && !check_record(planned, *evidence.record, findings)) {
      reader_.give_up();
      return;
    }
    const CaseFigures figures(sweep_, evidence);
    SourceCase& content = derived_.cases.emplace_back(SourceCase{rows_of(sweep_, figures), planned.until});
    builder.add(figures, content.rows);
    for (std::uint32_t i = 0, row = 0; i < figures.results().size(); ++i) {
      if (figures.results().is_unfit(i)) continue;
      for (const StepBuild& step : figures.results().build(i).steps) {
        if (step.object) content.objects.push_back({step.key, step.object, row});
      }
      ++row;
    }
    audit_.results += content.rows.results.size();
    if (visit_) visit_(sweep_, figures);
  }

  // Unfolds the case's record, and returns whether figures can be derived from its heats.
  bool check_record(const Case& planned, CaseRecord& record, const Findings& findings) {
    if (record.only_heat) unfold(record, planned, {});
    bool whole = true;
    for (CaseHeat& heat : record.heats) {
      heat.result.reset();
      const std::string path = heat_path(heat.key);
      if (!heat.failure) whole &= reader_.attempt(path, [&] { heat.result = reader_.load<HeatFile>(path); });
    }
    const CaseResults results(planned, record);
    findings.require(!record.traced || follows_traced_plan(results, planned), FindingKind::wrong_plan,
                     "tracing has changed the variants or the tensors of {} / {}", planned.kernel, planned.scenario);
    check_builds(results, findings);
    for (const CaseHeat& heat : record.heats) {
      bool is_sound = !heat.result;
      if (heat.result) reader_.attempt(heat_path(heat.key), [&] { is_sound = check_heat(results, heat); });
      whole &= is_sound;
    }
    if (!whole || record.failure) return whole;
    findings.require(
        record.device.empty() || has_pin({std::nullopt, planned.target}, &Capability::description, record.device),
        FindingKind::wrong_plan, "{} / {} has another device than the sweep", planned.kernel, planned.scenario);
    const NextWork due = next_work(results, {.spent = 1});
    findings.require(due.points.empty() && due.heats.empty(), FindingKind::missing_heat,
                     "{} / {} ended without a heat that was due", planned.kernel, planned.scenario);
    return true;
  }

  bool check_heat(const CaseResults& results, const CaseHeat& heat) {
    const HeatEvidence& evidence = heat.result->evidence;
    const HeatJob job = results.job_of(heat);
    reader_.in(heat_path(heat.key))
        .require(has_pin({std::nullopt, results.planned().target}, &Capability::description, evidence.device),
                 FindingKind::wrong_plan, "it ran on {}, which is not the sweep's device", evidence.device);
    // Cases with other builds of the same objects may share the heat, whose keys are those of one of them.
    const auto [keys, is_new] = unclaimed_keys_.try_emplace(heat.key);
    for (std::size_t i = 0; i < evidence.variants.size(); ++i) {
      if (is_new) keys->second.insert(i);
      if (i < job.variants.size() && job.variants[i].build_key == evidence.variants[i].variant.build_key)
        keys->second.erase(i);
    }
    for (const Series& series : evidence.series) audit_.visits += is_new ? series.visits.size() : 0;
    return audit_heat(job, evidence, reader_.in(heat_path(heat.key)));
  }

  EvidenceReader& reader_;
  Audit& audit_;
  const CaseVisit& visit_;
  StoredSweep sweep_;
  MergeSource derived_;
  std::map<Digest, Digest> objects_;                        // by build key
  std::map<Digest, std::set<std::size_t>> unclaimed_keys_;  // the variants of each heat
};

}  // namespace

MergeSource audit_sweep(EvidenceReader& reader, Audit& audit, const CaseVisit& visit) {
  return SweepAuditor(reader, audit, visit).run();
}

}  // namespace ksweep
