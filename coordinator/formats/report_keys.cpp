#include "coordinator/formats/report_keys.h"

#include "common/base/error.h"
#include "common/codec/stored_json.h"

namespace ksweep {
namespace {

std::vector<double> bounds_of(const Interval& interval) { return {interval.low, interval.high}; }

Interval interval_from(std::vector<double> bounds) {
  if (bounds.size() != 2) throw Error("an interval must have two numbers");
  return {bounds[0], bounds[1]};
}

}  // namespace

const JsonType& json_type(Of<Interval> /*type*/) {
  static const ConvertedJsonType<Interval, std::vector<double>, bounds_of, interval_from> type;
  return type;
}

// clang-format off
KSWEEP_JSON_MAP(resources_json_type, Resource, name, KSWEEP_KEY("", amount, required))

KSWEEP_JSON(ScanRow,
  KSWEEP_KEY("name", name, required),
  KSWEEP_KEY("ok", ok, required),
  KSWEEP_KEY("returncode", returncode, always),
  KSWEEP_KEY("timed_out", timed_out, always),
  KSWEEP_KEY("output", output, always),
  KSWEEP_KEY("log", log, omit_if_empty))

KSWEEP_JSON_MAP(stages_json_type, StageRow, stage, KSWEEP_KEY("", path, required))

KSWEEP_JSON(LaunchRow,
  KSWEEP_KEY("symbol", symbol, null_if_empty),
  KSWEEP_KEY("code_object_sha256", object, always),
  KSWEEP_KEY_AS("resources", resources, always, resources_json_type),
  KSWEEP_KEY_AS("params", params, omit_if_empty, params_json_type),
  KSWEEP_KEY("launch_shared_bytes", launch_shared_bytes, omit_if_empty),
  KSWEEP_KEY("occupancy", occupancy, flattened),
  KSWEEP_KEY_AS("stages", stages, omit_if_empty, stages_json_type))

KSWEEP_JSON(StepRow,
  KSWEEP_KEY("kind", kind, required),
  KSWEEP_KEY("symbol", launch, flattened))

KSWEEP_JSON(TimerRow,
  KSWEEP_KEY("empty_us", empty_us, always),
  KSWEEP_KEY("share", share, always),
  KSWEEP_KEY("ratio", ratio, always))

KSWEEP_JSON(TimingRow,
  KSWEEP_KEY("median_us", median_us, required),
  KSWEEP_KEY("rounds_us", rounds_us, always),
  KSWEEP_KEY("noise_floor", noise_floor, always),
  KSWEEP_KEY("cache", cache, always),
  KSWEEP_KEY("threads", threads, always),
  KSWEEP_KEY("gb_per_s", gb_per_s, omit_if_empty),
  KSWEEP_KEY("flop_per_s", flop_per_s, omit_if_empty),
  KSWEEP_KEY("conditions", conditions, omit_if_empty),
  KSWEEP_KEY("timer", timer, omit_if_empty))
KSWEEP_JSON_MAP(timings_json_type, TimingRow, mode, KSWEEP_WHOLE_ITEM)

KSWEEP_JSON(RunRow,
  KSWEEP_KEY("validation", validation, always),
  KSWEEP_KEY("output_sha256", output_sha256, always))

KSWEEP_JSON(PreviousRow,
  KSWEEP_KEY("status", status, required),
  KSWEEP_KEY("code_object_sha256", object, always),
  KSWEEP_KEY("device", device, null_if_empty),
  KSWEEP_KEY("toolchain", toolchain, always))

KSWEEP_JSON(GateRow,
  KSWEEP_KEY("change", change, required),
  KSWEEP_KEY("reason", reason, null_if_empty),
  KSWEEP_KEY("carried", carried, always),
  KSWEEP_KEY("new_failure", new_failure, required),
  KSWEEP_KEY("previous", previous, always))

KSWEEP_JSON(ResultRow, KSWEEP_CASE_KEYS,
  KSWEEP_KEY("variant", variant, required),
  KSWEEP_KEY("ok", ok, required),
  KSWEEP_KEY("status", status, required),
  KSWEEP_KEY("reason", reason, null_if_empty),
  KSWEEP_KEY("symbol", symbol, null_if_empty),
  KSWEEP_KEY("code_object_sha256", object, always),
  KSWEEP_KEY("seconds", seconds, always),
  KSWEEP_KEY("worker", worker, null_if_empty),
  KSWEEP_KEY("device", device, null_if_empty),
  KSWEEP_KEY("validation", run, flattened),
  KSWEEP_KEY_AS("timing", timing, omit_if_empty, timings_json_type),
  KSWEEP_KEY("language", language, always),
  KSWEEP_KEY("toolchain", toolchain, always),
  KSWEEP_KEY("toolchain_name", toolchain_name, omit_if_empty),
  KSWEEP_KEY("counterpart", counterpart, omit_if_empty),
  KSWEEP_KEY("warnings", warnings, always),
  KSWEEP_KEY("warning_kinds", warning_kinds, always),
  KSWEEP_KEY_AS("params", params, always, params_json_type),
  KSWEEP_KEY("steps", steps, always),
  KSWEEP_KEY("occupancy", occupancy, flattened),
  KSWEEP_KEY("notes", notes, omit_if_empty),
  KSWEEP_KEY("runs_in", runs_in, omit_if_empty),
  KSWEEP_KEY("device_uuid", device_uuid, omit_if_empty),
  KSWEEP_KEY_AS("resources", resources, omit_if_empty, resources_json_type),
  KSWEEP_KEY("log", log, omit_if_empty),
  KSWEEP_KEY("evidence", evidence, omit_if_empty),
  KSWEEP_KEY("scans", scans, omit_if_empty),
  KSWEEP_KEY("origin", origin, omit_if_empty),
  KSWEEP_KEY("is_point", is_point, omit_if_empty),
  KSWEEP_KEY("against", against, omit_if_empty),
  KSWEEP_KEY("imported", imported, omit_if_empty),
  KSWEEP_KEY("source", source, omit_if_empty),
  KSWEEP_KEY("disagreements", disagreements, omit_if_empty))

KSWEEP_JSON(NewInputsRow,
  KSWEEP_KEY("ratio", ratio, required),
  KSWEEP_KEY("pairs", pairs, always),
  KSWEEP_KEY("shortcut", shortcut, always))

KSWEEP_JSON(ComparisonRow, KSWEEP_CASE_KEYS,
  KSWEEP_KEY("device", device, always),
  KSWEEP_KEY("mode", mode, required),
  KSWEEP_KEY("candidate", candidate, required),
  KSWEEP_KEY("baseline", baseline, required),
  KSWEEP_KEY("median", median, required),
  KSWEEP_KEY("minimum", minimum, required),
  KSWEEP_KEY("maximum", maximum, required),
  KSWEEP_KEY("wins", wins, always),
  KSWEEP_KEY("rounds", rounds, required),
  KSWEEP_KEY("interval", interval, always),
  KSWEEP_KEY("verdict", verdict, required),
  KSWEEP_KEY("reason", reason, null_if_empty),
  KSWEEP_KEY("confidence", confidence, always),
  KSWEEP_KEY("min_effect", min_effect, always),
  KSWEEP_KEY("noise_floor", noise_floor, always),
  KSWEEP_KEY("stop", stop, always),
  KSWEEP_KEY("new_inputs", new_inputs, omit_if_empty),
  KSWEEP_KEY("heats", heats, omit_if_empty),
  KSWEEP_KEY("source", source, omit_if_empty))

KSWEEP_JSON(PointRow,
  KSWEEP_KEY("name", name, required),
  KSWEEP_KEY_AS("params", params, required, params_json_type),
  KSWEEP_KEY("score", score, always),
  KSWEEP_KEY("outcome", outcome, required),
  KSWEEP_KEY("race_ratio", race_ratio, always),
  KSWEEP_KEY("stage", stage, omit_if_empty),
  KSWEEP_KEY("same_as", same_as, omit_if_empty),
  KSWEEP_KEY_AS("resources", resources, omit_if_empty, resources_json_type),
  KSWEEP_KEY("reason", reason, omit_if_empty))

KSWEEP_JSON(CostModelRow,
  KSWEEP_KEY("rank_correlation", rank_correlation, always),
  KSWEEP_KEY("choice", choice, always),
  KSWEEP_KEY("choice_over_best", choice_over_best, always),
  KSWEEP_KEY("rank_of_best", rank_of_best, always))

KSWEEP_JSON(TuningRow, KSWEEP_CASE_KEYS,
  KSWEEP_KEY("device", device, null_if_empty),
  KSWEEP_KEY("candidates", candidates, always),
  KSWEEP_KEY("measured", measured, always),
  KSWEEP_KEY_AS("best", best, null_if_empty, params_json_type),
  KSWEEP_KEY("variant", variant, null_if_empty),
  KSWEEP_KEY("mode", mode, required),
  KSWEEP_KEY("ratio", ratio, always),
  KSWEEP_KEY("interval", interval, always),
  KSWEEP_KEY("verdict", verdict, always),
  KSWEEP_KEY("ties", ties, always),
  KSWEEP_KEY("method", method, required),
  KSWEEP_KEY("space", space, always),
  KSWEEP_KEY("tried", tried, always),
  KSWEEP_KEY("pruned", pruned, always),
  KSWEEP_KEY("cost_model", cost_model, always),
  KSWEEP_KEY("points", points, required),
  KSWEEP_KEY("baseline", baseline, omit_if_empty),
  KSWEEP_KEY("tuned_variant", tuned_variant, omit_if_empty),
  KSWEEP_KEY("autotuner", autotuner, omit_if_empty),
  KSWEEP_KEY_AS("key", key, omit_if_empty, params_json_type),
  KSWEEP_KEY("source", source, omit_if_empty))

KSWEEP_JSON(SweepRow,
  KSWEEP_KEY("id", id, required),
  KSWEEP_KEY("state", state, required),
  KSWEEP_KEY("started", started, null_if_empty),
  KSWEEP_KEY("finished", finished, null_if_empty),
  KSWEEP_KEY("seed", seed, always),
  KSWEEP_KEY("evidence_sha256", evidence_sha256, always),
  KSWEEP_KEY("cut_short", cut_short, omit_if_empty),
  KSWEEP_KEY("retry_of", retry_of, omit_if_empty))

KSWEEP_JSON(ModelRow,
  KSWEEP_KEY("model", name, required),
  KSWEEP_KEY("inventory", inventory, always),
  KSWEEP_KEY("asset_version", asset_version, omit_if_empty),
  KSWEEP_KEY("consan", consan, omit_if_empty),
  KSWEEP_KEY("fpsan", fpsan, omit_if_empty),
  KSWEEP_KEY("origin", origin, omit_if_empty))

KSWEEP_JSON(Counts,
  KSWEEP_KEY("pairs", pairs, omit_if_empty),
  KSWEEP_KEY("results", results, required),
  KSWEEP_KEY("failed", failed, required),
  KSWEEP_KEY("code_objects", code_objects, omit_if_empty),
  KSWEEP_KEY("compiles", compiles, omit_if_empty),
  KSWEEP_KEY("measurements", measurements, omit_if_empty),
  KSWEEP_KEY("unchecked", unchecked, omit_if_empty),
  KSWEEP_KEY("regressions", regressions, omit_if_empty),
  KSWEEP_KEY("disagreements", disagreements, omit_if_empty))

KSWEEP_JSON(GateCounts,
  KSWEEP_KEY("evidence_sha256", evidence_sha256, always),
  KSWEEP_KEY("identical", identical, always),
  KSWEEP_KEY("changed", changed, always),
  KSWEEP_KEY("not_comparable", not_comparable, always),
  KSWEEP_KEY("new", added, always),
  KSWEEP_KEY("new_failures", new_failures, required),
  KSWEEP_KEY("regressions", regressions, required))

KSWEEP_JSON(WorkCounts,
  KSWEEP_KEY("builds", builds, always),
  KSWEEP_KEY("compile_keys", compile_keys, always),
  KSWEEP_KEY("compile_seconds", compile_seconds, always),
  KSWEEP_KEY("compile_seconds_saved", compile_seconds_saved, always),
  KSWEEP_KEY("timed_results", timed_results, always),
  KSWEEP_KEY("heats", heats, always),
  KSWEEP_KEY("heat_seconds", heat_seconds, always))

KSWEEP_JSON_MAP(verdicts_json_type, VerdictCount, verdict, KSWEEP_KEY("", count, required))
KSWEEP_JSON(CandidateRow,
  KSWEEP_KEY("model", model, required),
  KSWEEP_KEY("target", target, required),
  KSWEEP_KEY("device", device, always),
  KSWEEP_KEY("mode", mode, required),
  KSWEEP_KEY("candidate", candidate, required),
  KSWEEP_KEY("baseline", baseline, required),
  KSWEEP_KEY("cases", cases, always),
  KSWEEP_KEY("better_medians", better_medians, always),
  KSWEEP_KEY("all_rounds_better", all_rounds_better, always),
  KSWEEP_KEY("all_rounds_worse", all_rounds_worse, always),
  KSWEEP_KEY("geometric_mean", geometric_mean, required),
  KSWEEP_KEY_AS("verdicts", verdicts, always, verdicts_json_type))

KSWEEP_JSON(CodeObjectRow,
  KSWEEP_KEY("target", target, always),
  KSWEEP_KEY("symbol", symbol, always),
  KSWEEP_KEY("bytes", bytes, always),
  KSWEEP_KEY_AS("resources", resources, always, resources_json_type),
  KSWEEP_KEY("scans", scans, always),
  KSWEEP_KEY("symbols", symbols, always),
  KSWEEP_KEY("results", results, always),
  KSWEEP_KEY("path", path, null_if_empty))
KSWEEP_JSON_MAP(code_objects_json_type, CodeObjectRow, sha256, KSWEEP_WHOLE_ITEM)

KSWEEP_JSON(DeviceRow,
  KSWEEP_KEY("target", target, required),
  KSWEEP_KEY("model", description, required),
  KSWEEP_KEY("instruction_set", instruction_set, always),
  KSWEEP_KEY("sha256", identity, always))

KSWEEP_JSON(ToolchainRow,
  KSWEEP_KEY("language", language, required),
  KSWEEP_KEY("target", target, required),
  KSWEEP_KEY("name", name, omit_if_empty),
  KSWEEP_KEY("version", description, required),
  KSWEEP_KEY("instruction_set", instruction_set, always),
  KSWEEP_KEY("sha256", identity, always))

KSWEEP_JSON(DriverRow,
  KSWEEP_KEY("worker", worker, always),
  KSWEEP_KEY("device", device, always),
  KSWEEP_KEY("device_uuid", device_uuid, always),
  KSWEEP_KEY("version", version, always))

KSWEEP_JSON(Environments,
  KSWEEP_KEY("hosts", hosts, always),
  KSWEEP_KEY("devices", devices, always),
  KSWEEP_KEY("drivers", drivers, always),
  KSWEEP_KEY("toolchains", toolchains, always),
  KSWEEP_KEY("threads", threads, always))

KSWEEP_JSON(WorkerLoad,
  KSWEEP_KEY("worker", worker, always),
  KSWEEP_KEY("compiles", compiles, always),
  KSWEEP_KEY("heats", heats, always))

KSWEEP_JSON(TimelineRow,
  KSWEEP_KEY("seconds", seconds, always),
  KSWEEP_KEY("workers", workers, always))

KSWEEP_JSON(SourceRow,
  KSWEEP_KEY("source", source, required),
  KSWEEP_KEY("name", name, always),
  KSWEEP_KEY("has_evidence", has_evidence, always),
  KSWEEP_KEY("warning", warning, null_if_empty),
  KSWEEP_KEY("started", started, null_if_empty),
  KSWEEP_KEY("path", path, always),
  KSWEEP_KEY("sweep", sweep, omit_if_empty),
  KSWEEP_KEY("counts", counts, required),
  KSWEEP_KEY("against", against, omit_if_empty),
  KSWEEP_KEY("timeline", timeline, omit_if_empty))

KSWEEP_JSON(ClaimedResult,
  KSWEEP_KEY("toolchain", toolchain, always),
  KSWEEP_KEY("status", status, required),
  KSWEEP_KEY("code_object_sha256", object, always))

KSWEEP_JSON(ClaimedComparison,
  KSWEEP_KEY("verdict", verdict, required),
  KSWEEP_KEY("median", median, required))

KSWEEP_JSON(ClaimRow,
  KSWEEP_KEY("source", source, required),
  KSWEEP_KEY("kernel", kernel, required),
  KSWEEP_KEY("scenario", scenario, required),
  KSWEEP_KEY("device", device, null_if_empty),
  KSWEEP_KEY("status", result, flattened),
  KSWEEP_KEY("verdict", comparison, flattened),
  KSWEEP_KEY("reason", reason, null_if_empty))

KSWEEP_JSON(DisagreementRow, KSWEEP_CASE_KEYS,
  KSWEEP_KEY("variant", variant, required),
  KSWEEP_KEY("kind", kind, required),
  KSWEEP_KEY("reason", reason, always),
  KSWEEP_KEY("claims", claims, always))

KSWEEP_JSON(Report,
  KSWEEP_KEY("schema_version", schema_version, always),
  KSWEEP_KEY("sweep", sweep, required),
  KSWEEP_KEY("sources", sources, omit_if_empty),
  KSWEEP_KEY("models", models, always),
  KSWEEP_KEY("counts", counts, required),
  KSWEEP_KEY("against", against, omit_if_empty),
  KSWEEP_KEY("work", work, always),
  KSWEEP_KEY("disagreements", disagreements, omit_if_empty),
  KSWEEP_KEY("results", results, required),
  KSWEEP_KEY("comparisons", comparisons, required),
  KSWEEP_KEY("candidates", candidates, always),
  KSWEEP_KEY_AS("code_objects", code_objects, required, code_objects_json_type),
  KSWEEP_KEY("tuning", tuning, required),
  KSWEEP_KEY("environments", environments, required),
  KSWEEP_KEY("timeline", timeline, omit_if_empty))
// clang-format on

}  // namespace ksweep
