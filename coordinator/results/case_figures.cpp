#include "coordinator/results/case_figures.h"

#include <algorithm>
#include <cmath>

#include "coordinator/results/device_figures.h"
#include "coordinator/results/paths.h"
#include "coordinator/results/report.h"
#include "coordinator/results/spec_warnings.h"
#include "coordinator/strategy/next_work.h"

namespace ksweep {
namespace {

const Comparison kIdentical{.interval = Interval{1, 1}, .verdict = Verdict::identical};

CaseRecord unfinished(const StoredSweep& sweep, const Case& planned) {
  const Failure failure{Status::not_run, sweep.cut_short.empty() ? "the sweep has not finished it" : sweep.cut_short};
  CaseRecord record;
  for (const Variant& variant : planned.variants)
    record.builds.push_back({failure, std::nullopt, std::vector<StepBuild>(variant.steps.size())});
  return record;
}

// The first value of a name is the result's, and another value in a later step is that step's own.
void add_launch_option(const char* name, std::optional<std::int64_t> value, ResultRow& row, LaunchRow& launch) {
  if (!value) return;
  const Binding option{name, *value};
  std::erase_if(launch.params, [&](const Binding& param) { return param.name == name; });
  const auto known = std::ranges::find(row.params, name, &Binding::name);
  if (known == row.params.end()) return row.params.push_back(option);
  if (*known != option) launch.params.push_back(option);
}

// A Triton launch that states no warps or stages has those that its compiler chose.
void add_launch_options(const Launch& stated, const ExecutableStep* built, ResultRow& row, LaunchRow& launch) {
  const TritonInfo* triton = built != nullptr && built->info.triton ? &*built->info.triton : nullptr;
  add_launch_option("num_warps", triton != nullptr ? triton->num_warps : stated.num_warps, row, launch);
  add_launch_option("num_stages", triton != nullptr ? triton->num_stages : stated.num_stages, row, launch);
  if (triton != nullptr && triton->num_ctas > 1) add_launch_option("num_ctas", triton->num_ctas, row, launch);
}

// Returns the seconds that their distinct compiles took.
double add_steps(const Case& planned, const Variant& variant, const Build& build, ResultRow& row) {
  double seconds = 0;
  row.params = variant.params;
  row.notes = variant.notes;
  if (!build.note.empty()) row.notes.push_back(build.note);
  row.steps.reserve(variant.steps.size());
  for (std::size_t i = 0; i < variant.steps.size(); ++i) {
    const Step& step = variant.steps[i];
    const StepBuild& built = build.steps[i];
    std::optional<LaunchRow>& launch = row.steps.emplace_back(StepRow{step.kind}).launch;
    if (step.kind != StepKind::launch) continue;
    launch = {built.symbol, built.object, built.resources, step.params};
    if (!traits_of(step.program.language).takes_python_args) launch->launch_shared_bytes = step.launch.shared_bytes;
    launch->occupancy = built.occupancy;
    for (const KeptStage& stage : built.stages) launch->stages.push_back({stage.stage, stage_path(stage)});
    if (built.occupancy && (!row.occupancy || built.occupancy->share < row.occupancy->share))
      row.occupancy = built.occupancy;
    add_launch_options(step.launch, build.executable ? &build.executable->steps.at(i) : nullptr, row, *launch);
    if (&*std::ranges::find(build.steps, built.key, &StepBuild::key) != &built) continue;
    seconds += built.seconds;
    for (std::size_t scan = 0; scan < built.scans.size(); ++scan)
      row.scans.push_back(scan_row(planned.scans.at(scan), built.scans[scan]));
  }
  return seconds;
}

std::string toolchain_name_of(const Variant& variant) {
  const auto named =
      std::ranges::find_if(variant.steps, [](const Step& step) { return !step.program.toolchain.empty(); });
  return named != variant.steps.end() ? named->program.toolchain : "";
}

void add_sanitizer_note(const CaseResults& results, std::uint32_t variant, ResultRow& row) {
  const auto had = [&](Variation variation) {
    return std::ranges::any_of(results.heats(variant), [&](const CaseHeat* heat) {
      const auto run = results.run_in(*heat, variant);
      return run && std::ranges::count(run->evidence().variations, variation) > 0;
    });
  };
  if (had(Variation::sanitized)) return;
  row.notes.emplace_back(had(Variation::sanitized_in_part)
                             ? "its tensors are large, so Oclgrind ran only its first and its last work-group"
                             : "it was not sanitized, since ksweep has no sanitizer for its language on this target");
}

void add_warnings(const std::vector<Warning>& warnings, ResultRow& row) {
  for (const auto& [kind, text] : warnings) {
    row.warnings.push_back(text);
    row.warning_kinds.push_back(kind);
  }
}

}  // namespace

ScanRow scan_row(const Scan& scan, const Scanned& scanned) {
  return {.name = scan.name,
          .ok = !failure_of(scan, scanned),
          .returncode = scanned.failure ? std::nullopt : std::optional(scanned.returncode),
          .timed_out = scanned.timed_out,
          .output = scanned.output,
          .log = scanned.log ? log_path(scanned.log) : ""};
}

CaseFigures::CaseFigures(const StoredSweep& sweep, const CaseEvidence& evidence)
    : stated_(evidence.planned),
      unfinished_(evidence.record ? CaseRecord() : unfinished(sweep, evidence.planned)),
      results_(evidence.planned, evidence.record ? *evidence.record : unfinished_),
      planned_(results_.planned()),
      warnings_of_spec_(warnings_of_spec(results_)) {
  for (std::uint32_t i = 0; i < results_.size(); ++i) {
    failures_.push_back(results_.failure(i));
    runs_.push_back(results_.run(i));
  }
  compare_with_baseline();
  for (std::uint32_t i = 0; planned_.is_gated && i < results_.size(); ++i) compare_with_previous(i);
}

const RoundTable& CaseFigures::table(const Series& series) const {
  return tables_.try_emplace(&series, series, series.rounds).first->second;
}

std::optional<RunInHeat> CaseFigures::timed_run(std::uint32_t variant) const {
  const std::optional<RunInHeat>& run = runs_.at(variant);
  return !failures_[variant] && run && run->is_timed() ? run : std::nullopt;
}

Digest CaseFigures::log(std::uint32_t variant) const {
  if (const auto& failure = failures_[variant]; failure && failure->log) return failure->log;
  return runs_[variant] ? runs_[variant]->evidence().log : Digest{};
}

CaseName CaseFigures::name() const {
  return {planned_.model, planned_.spec, planned_.kernel, planned_.scenario, planned_.target.text()};
}

std::optional<RunSummary> CaseFigures::run_summary(std::uint32_t variant) const {
  if (results_.is_carried(variant)) return results_.variant(variant).previous->run;
  const std::optional<RunInHeat>& run = runs_[variant];
  if (!run) return std::nullopt;
  const std::vector<ValidationCall>& calls = run->evidence().validation_calls;
  return RunSummary{.worker = run->heat->result->worker,
                    .device = run->heat_evidence().device,
                    .validation = calls.empty() ? std::nullopt : validation(variant, *run),
                    .output_sha256 = calls.empty() ? Digest{} : calls[0].check.output_sha256,
                    .warnings = run->evidence().all_warnings()};
}

ResultRow CaseFigures::result(std::uint32_t variant) const {
  const Build& build = results_.build(variant);
  const Variant& planned = results_.variant(variant);
  const std::optional<Failure>& failure = failures_[variant];
  const std::optional<RunInHeat>& run = runs_[variant];
  ResultRow row{name(), planned.name, !failure, failure ? failure->status : Status::ok, failure ? failure->reason : ""};
  row.symbol = build.first_object().symbol;
  row.object = build.first_object().object;
  row.seconds = rounded_to_milliseconds(add_steps(planned_, planned, build, row) + (run ? run->evidence().seconds : 0));
  row.worker = build.first_launch().worker;
  row.toolchain = build.first_launch().toolchain;
  if (const Step* first = planned.first_launch()) {
    row.language = first->program.language;
    if (traits_of(first->program.language).has_several_kernels) row.resources = build.first_object().resources;
  }
  if (const Variant& stated =
          stated_
              .variants[variant < results_.declared() ? variant : results_.tuned_variant(results_.point(variant).race)];
      stated.calls_python()) {
    row.language = stated.steps[0].program.language;
    if (build.executable || !planned.calls_python())
      row.runs_in = planned.calls_python() ? RunsIn::python : RunsIn::replay;
  }
  if (std::optional<RunSummary> summary = run_summary(variant)) {
    row.worker = std::move(summary->worker);
    row.device = std::move(summary->device);
    row.run = {std::move(summary->validation), summary->output_sha256};
    add_warnings(summary->warnings, row);
  }
  add_warnings(warnings_of_spec_[variant], row);
  if (const auto timed = timed_run(variant)) {
    row.timing = timing(planned, *timed);
    add_warnings(device_warnings(timed->heat_evidence(), timed->position, planned_.timing), row);
  }
  if (run) {
    row.device_uuid = run->heat_evidence().device_uuid;
    row.evidence = heat_path(run->heat->key);
  }
  if (planned_.sanitize && run && !failure) add_sanitizer_note(results_, variant, row);
  if (const Digest printed = log(variant)) row.log = log_path(printed);
  row.origin = planned_.origin;
  row.is_point = variant >= results_.declared();
  row.toolchain_name = toolchain_name_of(planned);
  if (const auto other = results_.counterpart(variant)) {
    row.counterpart = results_.variant(*other).name;
  } else if (const Variant& baseline = planned_.variants[planned_.baseline];
             !row.is_point && row.toolchain_name != toolchain_name_of(baseline) &&
             std::ranges::count(planned_.variants, planned.name, &Variant::counterpart) == 0) {
    row.counterpart = baseline.name;
  }
  if (planned_.is_gated) row.against = against(variant);
  return row;
}

GateRow CaseFigures::against(std::uint32_t variant) const {
  const std::optional<Previous>& previous = results_.variant(variant).previous;
  const Status status = failures_[variant] ? failures_[variant]->status : Status::ok;
  GateRow row{.change = change_of(results_, variant),
              .carried = results_.is_carried(variant),
              .new_failure = is_new_failure(previous ? std::optional(previous->status) : std::nullopt, status)};
  if (row.change == Change::not_comparable) row.reason = why_not_comparable(results_, variant);
  if (!previous) return row;
  const ExecutableStep* first = previous->executable ? previous->executable->first_launch() : nullptr;
  row.previous = {previous->status, first != nullptr ? first->object : Digest{}, previous->device, previous->toolchain};
  return row;
}

std::optional<Validation> CaseFigures::validation(std::uint32_t variant, const RunInHeat& run) const {
  const bool has_no_program = planned_.reference == ReferenceKind::baseline;
  const bool is_by_previous = has_no_program && run.heat->purpose == Purpose::regression_check;
  if (has_no_program && !is_by_previous) {
    const auto baseline = results_.run_in(*run.heat, results_.baseline());
    const auto& failure = run.evidence().failure;
    const bool was_compared =
        baseline && (!baseline->evidence().failure || (failure && failure->status == Status::wrong_output));
    if (!was_compared || results_.build(variant).executable == results_.build(results_.baseline()).executable)
      return std::nullopt;
  }
  // A check gives a verdict, but no errors.
  const auto figure = [&](double value) {
    return planned_.reference != ReferenceKind::check && std::isfinite(value) ? std::optional(value) : std::nullopt;
  };
  Validation found{std::string(is_by_previous ? kPrevious : name_of(planned_.reference))};
  double worst = 0;
  for (const OutputFigures& output : run.evidence().outputs) {
    found.elements += output.elements;
    worst = std::max(worst, std::isnan(output.max_abs_error) ? HUGE_VAL : output.max_abs_error);
    found.outputs.push_back({output.name, output.elements, figure(output.max_abs_error), figure(output.atol),
                             figure(output.rtol), output.sha256});
    if (!output.oracle_rms_error) continue;
    found.outputs.back().rms_error = figure(output.rms_error);
    found.outputs.back().oracle_rms_error = figure(*output.oracle_rms_error);
  }
  found.max_abs_error = figure(worst);
  return found;
}

std::vector<TimingRow> CaseFigures::timing(const Variant& variant, const RunInHeat& run) const {
  std::vector<TimingRow> rows;
  const Timing timing = run.heat->rounds > 0 ? results_.job_of(*run.heat).timing : planned_.timing;
  for (const Series& series : run.heat_evidence().series) {
    const auto times = table(series).of(run.position);
    TimingRow& row = rows.emplace_back(TimingRow{.mode = series.mode,
                                                 .rounds_us = {times.begin(), times.end()},
                                                 .noise_floor = table(series).noise_floor(timing),
                                                 .cache = series.cache,
                                                 .threads = run.heat_evidence().threads});
    row.median_us = median(row.rounds_us);
    row.gb_per_s = variant.bytes / row.median_us / 1e3;
    row.flop_per_s = variant.flops / row.median_us * 1e6;
    add_device_figures(row, series, run.position);
  }
  return rows;
}

void CaseFigures::compare_with_baseline() {
  const CaseHeat* heat = main_heat(results_);
  const auto run_of = [&](std::uint32_t i) { return failures_[i] ? std::nullopt : results_.run_in(*heat, i); };
  const auto baseline = heat != nullptr ? run_of(results_.baseline()) : std::nullopt;
  if (!baseline) return;
  for (const Series& series : baseline->heat_evidence().series) {
    const auto noise_floor = table(series).noise_floor(planned_.timing);
    for (std::uint32_t i = 0; i < results_.size(); ++i) {
      const auto run = run_of(i);
      if (run && i != results_.baseline())
        comparisons_.emplace_back(compare_in(*heat, series, i, run->position)).noise_floor = noise_floor;
    }
  }
}

CaseFigures::Compared CaseFigures::compare_in(const CaseHeat& heat, const Series& series, std::uint32_t variant,
                                              std::uint32_t position) const {
  Compared compared{
      .variant = variant, .mode = series.mode, .comparison = kIdentical, .heat = &heat, .series = &series};
  const auto& executable = results_.build(variant).executable;
  const auto counterpart = results_.races() == 0 ? results_.counterpart(variant) : std::nullopt;
  if (counterpart && executable == results_.build(*counterpart).executable) {
    compared.counterpart = counterpart;
    return compared;
  }
  if (executable == results_.build(results_.baseline()).executable) return compared;
  compared.comparison = ksweep::compare_with_baseline(series, table(series), position, planned_.timing);

  const auto is_compared = [&](std::uint32_t i) {
    const auto run = results_.run_in(heat, i);
    return run && run->position == series.baseline_of(position);
  };
  if (counterpart && is_compared(*counterpart)) {
    compared.counterpart = counterpart;
  } else if (series.baseline_of(position) != series.variants[0]) {
    // It has the code of another variant, and shares that one's comparison.
    compared.counterpart = *std::ranges::find_if(heat.members, is_compared);
  }
  return compared;
}

void CaseFigures::compare_with_previous(std::uint32_t variant) {
  if (failures_[variant] || planned_.until != Stage::time) return;
  if (results_.is_unchanged(variant)) {
    for (const Mode mode : planned_.timing.modes)
      comparisons_.push_back({variant, mode, kIdentical, /*is_to_previous=*/true});
  }
  for (const auto& [heat, series, comparison, noise_floor, checks, is_open] : regression_verdicts(results_, variant)) {
    comparisons_.push_back(
        {variant, series->mode, comparison, /*is_to_previous=*/true, heat, series, noise_floor, checks});
  }
}

ComparisonRow CaseFigures::to_row(const Compared& compared) const {
  const auto& [ratios, interval, verdict, reason, new_inputs] = compared.comparison;
  ComparisonRow row{name()};
  row.device = compared.heat != nullptr ? compared.heat->result->evidence.device : results_.record().device;
  row.mode = compared.mode;
  row.candidate = results_.variant(compared.variant).name;
  row.baseline =
      compared.is_to_previous ? kPrevious : results_.variant(compared.counterpart.value_or(results_.baseline())).name;
  row.median = ratios.median;
  row.minimum = ratios.minimum;
  row.maximum = ratios.maximum;
  row.wins = ratios.wins;
  row.rounds = ratios.rounds;
  row.interval = interval;
  row.verdict = verdict;
  row.reason = reason;
  row.confidence = confidence_of(planned_.timing);
  row.min_effect = planned_.timing.min_effect;
  row.noise_floor = compared.noise_floor;
  if (compared.series != nullptr) row.stop = compared.series->stop;
  if (new_inputs) {
    row.new_inputs = {new_inputs->ratio, new_inputs->pairs};
    if (new_inputs->shortcut != Shortcut::none) row.new_inputs->shortcut = new_inputs->shortcut;
  }
  if (compared.is_to_previous) row.heats = compared.checks;
  return row;
}

}  // namespace ksweep
