#include "coordinator/results/report_builder.h"

#include "common/base/error.h"
#include "common/codec/old_formats.h"
#include "coordinator/results/paths.h"
#include "coordinator/results/tuning_row.h"

namespace ksweep {
namespace {

ScanSummary summary_of_scans(const Case& planned, const std::vector<Build>& builds) {
  constexpr int kNotRun = 127;  // as from a shell
  ScanSummary summary;
  for (std::size_t i = 0; i < planned.scans.size(); ++i) {
    summary.add({.timeout_seconds = planned.scans[i].timeout_seconds});
    for (const Build& build : builds) {
      for (const StepBuild& step : build.steps) {
        if (step.scans.empty() || !step.object) continue;
        const Scanned& scanned = step.scans[i];
        summary.add({scanned.failure ? kNotRun : scanned.returncode, scanned.timed_out});
      }
    }
  }
  return summary;
}

}  // namespace

CaseRows rows_of(const StoredSweep& sweep, const CaseFigures& figures) {
  const CaseResults& results = figures.results();
  const Case& planned = results.planned();
  const auto model = std::ranges::find(sweep.plan.models, planned.model, &Model::name);
  if (model == sweep.plan.models.end()) throw Error("the plan has no model `{}`", planned.model);
  CaseRows rows{.inventory = model->inventory, .scans = summary_of_scans(planned, results.record().builds)};
  rows.results.reserve(results.size());
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    if (results.is_unfit(i)) continue;
    if (i == planned.baseline) rows.baseline = rows.results.size();
    rows.results.push_back(figures.result(i));
  }
  for (const CaseFigures::Compared& compared : figures.comparisons())
    rows.comparisons.push_back(figures.to_row(compared));
  for (std::uint32_t race = 0; race < (planned.tuning ? 1 : planned.autotuners.size()); ++race)
    rows.tuning.push_back(tuning_row(figures, race));
  return rows;
}

void ReportBuilder::add(const CaseFigures& figures, const CaseRows& rows) {
  const CaseResults& results = figures.results();
  for (const CaseHeat& heat : results.record().heats) add_heat(heat);
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    for (const StepBuild& step : results.build(i).steps) add_compile(step);
    if (!results.is_unfit(i)) add_result(figures, i);
  }
  totals_.add(rows);
}

void ReportBuilder::add_heat(const CaseHeat& heat) {
  if (!heat.result || !heats_.insert(heat.key).second) return;
  const auto& [worker, seconds, evidence, ended] = *heat.result;
  work_.heat_seconds += seconds;
  timeline_.add(worker, /*is_heat=*/true, ended, seconds);
  threads_.insert(evidence.threads);
  if (!evidence.driver.empty()) drivers_.insert({worker, evidence.device, evidence.device_uuid, evidence.driver});
}

void ReportBuilder::add_result(const CaseFigures& figures, std::uint32_t variant) {
  const CaseResults& results = figures.results();
  const std::vector<StepBuild>& steps = results.build(variant).steps;
  for (const StepBuild& step : steps) {
    if (!step.object) continue;
    const bool is_first_use = &*std::ranges::find(steps, step.object, &StepBuild::object) == &step;
    add_object(step, results.planned()).results += is_first_use ? 1 : 0;
    for (const KeptStage& stage : step.stages) blobs_[stage_path(stage)] = stage.text;
  }
  if (const Digest log = figures.log(variant)) blobs_[log_path(log)] = log;
  if (const auto run = figures.timed_run(variant)) {
    ++work_.timed_results;
    measurements_.emplace(run->heat->key, run->position);
  }
}

void ReportBuilder::add_compile(const StepBuild& step) {
  if (!step.key) return;
  ++work_.builds;
  const bool compiled_for_this = keys_.insert(step.key).second && step.compiled_for_sweep;
  compiles_ += compiled_for_this ? 1 : 0;
  (compiled_for_this ? work_.compile_seconds : work_.compile_seconds_saved) += step.seconds;
  if (compiled_for_this) timeline_.add(step.worker, /*is_heat=*/false, step.ended, step.seconds);
}

CodeObjectRow& ReportBuilder::add_object(const StepBuild& step, const Case& planned) {
  CodeObjectRow& object = objects_[step.object];
  if (!object.sha256) {
    object = {step.object, planned.target.text(), step.symbol, step.bytes, step.resources};
    object.path = object_path(step.object, step.extension);
    blobs_[object.path] = step.object;
  }
  for (std::size_t i = 0; i < std::min(object.resources.size(), step.resources.size()); ++i)
    object.resources[i].amount = std::max(object.resources[i].amount, step.resources[i].amount);
  if (std::ranges::count(object.symbols, step.symbol) == 0) object.symbols.push_back(step.symbol);
  for (std::size_t i = 0; i < step.scans.size(); ++i) {
    if (const Digest& log = step.scans[i].log) blobs_[log_path(log)] = log;
    if (ScanRow row = scan_row(planned.scans.at(i), step.scans[i]); std::ranges::count(object.scans, row) == 0)
      object.scans.push_back(std::move(row));
  }
  return object;
}

Environments ReportBuilder::environments() const {
  Environments all{.hosts = sweep_.hosts,
                   .drivers = {drivers_.begin(), drivers_.end()},
                   .threads = {threads_.begin(), threads_.end()}};
  std::vector<PinRow> pins;
  pins.reserve(sweep_.pins.size());
  for (const auto& [need, identity, description, instruction_set, gpus, limits] : sweep_.pins)
    pins.push_back({need.language, stored_form(need).target, description, instruction_set, identity, need.toolchain});
  std::ranges::stable_sort(pins, {}, [](const PinRow& pin) {
    return std::tuple(pin.language ? int{traits_of(*pin.language).number} : -1, std::string_view(pin.target),
                      std::string_view(pin.name));
  });
  for (const PinRow& pin : pins) pin.language ? all.toolchains.push_back({pin}) : all.devices.push_back({pin});
  return all;
}

Report ReportBuilder::head(const Digest& evidence_sha256) const {
  Report report{.sweep = {sweep_.id, sweep_.state, sweep_.started, sweep_.finished, sweep_.plan.seed, evidence_sha256,
                          sweep_.cut_short, sweep_.retry_of},
                .counts = totals_.counts(),
                .work = work_,
                .candidates = totals_.candidates(),
                .environments = environments(),
                .timeline = timeline_.row()};
  for (const Model& model : sweep_.plan.models) report.models.push_back({model});
  report.counts.pairs = sweep_.plan.pairs;
  report.counts.code_objects = objects_.size();
  report.counts.compiles = compiles_;
  report.counts.measurements = measurements_.size();
  if (sweep_.plan.against) report.against.emplace(totals_.against()).evidence_sha256 = sweep_.plan.against;
  report.work.compile_keys = keys_.size();
  report.work.heats = heats_.size();
  for (double* seconds : {&report.work.compile_seconds, &report.work.compile_seconds_saved, &report.work.heat_seconds})
    *seconds = rounded_to_milliseconds(*seconds);
  report.code_objects.reserve(objects_.size());
  for (const auto& [hash, object] : objects_) report.code_objects.push_back(object);
  return report;
}

}  // namespace ksweep
