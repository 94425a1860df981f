#include "coordinator/report/figures.h"

#include <algorithm>

#include "coordinator/course/course.h"
#include "coordinator/report/device_figures.h"
#include "coordinator/report/warnings.h"

namespace ksweep {
namespace {

const Comparison kIdentical{.interval = Interval{1, 1}, .verdict = Verdict::identical};

Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
Json finite(double value) { return std::isfinite(value) ? Json(value) : Json(); }

CaseRecord unfinished(const StoredSweep& sweep, const Case& planned) {
  const std::string reason = sweep.cut_short.empty() ? "the sweep has not finished it" : sweep.cut_short;
  return {std::vector(planned.variants.size(), Build{Failure{Status::not_run, reason}})};
}

}  // namespace

Json scan_row(const Scan& scan, const Scanned& scanned) {
  Json row = {{"name", scan.name},
              {"ok", !failure_of(scan, scanned)},
              {"returncode", scanned.failure ? Json() : Json(scanned.returncode)},
              {"timed_out", scanned.timed_out},
              {"output", scanned.output}};
  if (scanned.log) row["log"] = log_path(scanned.log);
  return row;
}

CaseFigures::CaseFigures(const StoredSweep& sweep, const CaseEvidence& evidence)
    : planned_(evidence.planned),
      unfinished_(evidence.record ? CaseRecord() : unfinished(sweep, planned_)),
      standing_(planned_, evidence.record ? *evidence.record : unfinished_),
      warnings_of_spec_(warnings_of_spec(standing_)) {
  for (std::uint32_t i = 0; i < standing_.size(); ++i) {
    failures_.push_back(standing_.failure(i));
    runs_.push_back(standing_.run(i));
  }
  compare_with_baseline();
  for (std::uint32_t i = 0; planned_.is_gated && i < standing_.size(); ++i) compare_with_previous(i);
}

const RoundTable& CaseFigures::table(const Series& series) const {
  return tables_.try_emplace(&series, series, series.rounds).first->second;
}

std::optional<Run> CaseFigures::timed_run(std::uint32_t variant) const {
  const std::optional<Run>& run = runs_.at(variant);
  return !failures_[variant] && run && run->is_timed() ? run : std::nullopt;
}

Digest CaseFigures::log(std::uint32_t variant) const {
  if (const auto& failure = failures_[variant]; failure && failure->log) return failure->log;
  return runs_[variant] ? runs_[variant]->evidence().log : Digest{};
}

Json CaseFigures::identity() const {
  Json row = Json::object();
  row.get_ref<Json::object_t&>().reserve(25);
  extend(row, "model", planned_.model, "spec", planned_.spec, "kernel", planned_.kernel, "scenario", planned_.scenario,
         "target", planned_.target);
  return row;
}

Json CaseFigures::proof(std::uint32_t variant) const {
  if (standing_.is_carried(variant)) return Json::parse(standing_.variant(variant).previous->proof);
  const std::optional<Run>& run = runs_[variant];
  if (!run) return {};
  const auto& screenings = run->evidence().screenings;
  Json kinds = Json::array();
  for (const Warning& warning : run->evidence().all_warnings()) kinds.push_back(name_of(warning.kind));
  return object_of("worker", or_null(run->bout->ran->worker), "device", or_null(run->heat().device), "validation",
                   screenings.empty() ? Json() : validation(variant, *run), "output_sha256",
                   to_json(screenings.empty() ? Digest{} : screenings[0].check.output_sha256), "warnings",
                   run->evidence().warnings, "warning_kinds", std::move(kinds));
}

void CaseFigures::add_warnings(std::uint32_t variant, Json& proven, Json& row) const {
  Json texts = proven.is_null() ? Json::array() : std::move(proven.at("warnings"));
  Json kinds = proven.contains("warning_kinds") ? std::move(proven["warning_kinds"]) : Json::array();
  // A result that was carried over from an old report has none.
  while (kinds.size() < texts.size())
    kinds.push_back(name_of(kind_of_old_warning(texts[kinds.size()].get<std::string>())));
  const auto add = [&](const std::vector<Warning>& warnings) {
    for (const auto& [kind, text] : warnings) {
      texts.push_back(text);
      kinds.push_back(name_of(kind));
    }
  };
  add(warnings_of_spec_[variant]);
  if (const auto timed = timed_run(variant)) add(device_warnings(timed->heat(), timed->entrant, planned_.timing));
  extend(row, "warnings", std::move(texts), "warning_kinds", std::move(kinds));
}

Json CaseFigures::result(std::uint32_t variant) const {
  const Build& built = standing_.build(variant);
  const Variant& planned = standing_.variant(variant);
  const std::optional<Failure>& failure = failures_[variant];
  const std::optional<Run>& run = runs_[variant];
  Json proven = proof(variant);
  Json row = identity();
  extend(row, "variant", planned.name, "ok", !failure, "status", name_of(failure ? failure->status : Status::ok));
  extend(row, "reason", failure ? Json(failure->reason) : Json());
  extend(row, "symbol", built.descriptor ? Json(built.descriptor->symbol) : Json());
  extend(row, "code_object_sha256", to_json(built.descriptor ? built.descriptor->object : Digest{}));
  extend(row, "seconds", std::round(1e3 * (built.seconds + (run ? run->evidence().seconds : 0))) / 1e3);
  extend(row, "worker", or_null(built.worker), "device", nullptr);
  if (!proven.is_null()) {
    for (const char* key : {"worker", "device", "validation", "output_sha256"}) row[key] = std::move(proven.at(key));
  }
  const auto timed = timed_run(variant);
  if (timed) extend(row, "timing", timing(planned, *timed));
  extend(row, "language", name_of(planned.program.language), "toolchain", to_json(built.toolchain));
  add_warnings(variant, proven, row);
  if (run && !run->heat().device_uuid.empty()) row["device_uuid"] = run->heat().device_uuid;
  // Only in these languages may one object have several kernels, each with resources of its own.
  if (planned.program.language > Language::triton) {
    for (const auto& [name, amount] : built.resources) row["resources"][name] = amount;
  }
  if (log(variant)) row["log"] = log_path(log(variant));
  if (run) extend(row, "evidence", heat_path(run->bout->heat));
  for (std::size_t i = 0; i < built.scans.size(); ++i)
    row["scans"].push_back(scan_row(planned_.scans.at(i), built.scans[i]));
  if (!planned_.origin.empty()) row["origin"] = planned_.origin;
  if (variant >= standing_.declared()) row["is_point"] = true;
  if (planned_.is_gated) row["against"] = against(variant);
  return row;
}

Json CaseFigures::against(std::uint32_t variant) const {
  const std::optional<Previous>& previous = standing_.variant(variant).previous;
  const Status status = failures_[variant] ? failures_[variant]->status : Status::ok;
  const Change change = change_of(standing_, variant);
  Json row = {{"change", name_of(change)},
              {"reason", change == Change::not_comparable ? Json(why_not_comparable(standing_, variant)) : Json()},
              {"carried", standing_.is_carried(variant)},
              {"new_failure", is_new_failure(previous ? std::optional(previous->status) : std::nullopt, status)},
              {"previous", nullptr}};
  if (previous) {
    row["previous"] = {{"status", name_of(previous->status)},
                       {"code_object_sha256", to_json(previous->descriptor ? previous->descriptor->object : Digest{})},
                       {"device", or_null(previous->device)},
                       {"toolchain", to_json(previous->toolchain)}};
  }
  return row;
}

Json CaseFigures::validation(std::uint32_t variant, const Run& run) const {
  const bool is_by_previous = planned_.reference == Reference::baseline && run.bout->purpose == Purpose::duel;
  if (planned_.reference == Reference::baseline && !is_by_previous) {
    const auto baseline = standing_.run_in(*run.bout, planned_.baseline);
    const auto& failure = run.evidence().failure;
    const bool was_compared =
        baseline && (!baseline->evidence().failure || (failure && failure->status == Status::wrong_output));
    if (!was_compared || standing_.build(variant).descriptor == standing_.build(planned_.baseline).descriptor)
      return {};
  }
  // A check gives a verdict, but no errors.
  const auto figure = [&](double value) { return planned_.reference == Reference::check ? Json() : finite(value); };
  Json outputs = Json::object();
  std::uint64_t elements = 0;
  double worst = 0;
  for (const OutputFigures& output : run.evidence().outputs) {
    elements += output.elements;
    worst = std::max(worst, std::isnan(output.max_abs_error) ? HUGE_VAL : output.max_abs_error);
    outputs[output.name] = object_of("elements", output.elements, "max_abs_error", figure(output.max_abs_error), "atol",
                                     figure(output.atol), "rtol", figure(output.rtol), "sha256", output.sha256.hex());
  }
  return object_of("reference", is_by_previous ? "previous" : name_of(planned_.reference), "elements", elements,
                   "max_abs_error", figure(worst), "outputs", std::move(outputs));
}

Json CaseFigures::timing(const Variant& variant, const Run& run) const {
  Json modes = Json::object();
  const Timing timing = run.bout->rounds > 0 ? standing_.heat_of(*run.bout).timing : planned_.timing;
  for (const Series& series : run.heat().series) {
    const auto times = table(series).of(run.entrant);
    const std::vector<double> rounds(times.begin(), times.end());
    Json& entry = modes[std::string(name_of(series.mode))] = object_of(
        "median_us", median(rounds), "rounds_us", rounds, "noise_floor", to_json(table(series).noise_floor(timing)),
        "cache", name_of(series.cache), "threads", run.heat().threads);
    if (variant.bytes > 0) entry["gb_per_s"] = variant.bytes / median(rounds) / 1e3;
    if (variant.flops > 0) entry["flop_per_s"] = variant.flops / median(rounds) * 1e6;
    add_device_figures(entry, series, run.entrant);
  }
  return modes;
}

void CaseFigures::compare_with_baseline() {
  const Bout* bout = main_bout(standing_);
  const auto run_of = [&](std::uint32_t i) { return failures_[i] ? std::nullopt : standing_.run_in(*bout, i); };
  const auto baseline = bout != nullptr ? run_of(planned_.baseline) : std::nullopt;
  if (!baseline) return;
  for (const Series& series : baseline->heat().series) {
    const RoundTable& times = table(series);
    const auto noise_floor = times.noise_floor(planned_.timing);
    for (std::uint32_t i = 0; i < standing_.size(); ++i) {
      const auto run = run_of(i);
      if (!run || i == planned_.baseline) continue;
      const bool identical = standing_.build(i).descriptor == standing_.build(planned_.baseline).descriptor;
      comparisons_.push_back(
          {i, series.mode,
           identical ? kIdentical : ksweep::compare_with_baseline(series, times, run->entrant, planned_.timing),
           /*is_to_previous=*/false, bout, &series, noise_floor});
    }
  }
}

void CaseFigures::compare_with_previous(std::uint32_t variant) {
  if (failures_[variant] || planned_.until != Stage::time) return;
  if (standing_.is_unchanged(variant)) {
    for (const Mode mode : planned_.timing.modes)
      comparisons_.push_back({variant, mode, kIdentical, /*is_to_previous=*/true});
  }
  for (const auto& [bout, series, comparison, noise_floor, duels, is_open] : judgements(standing_, variant)) {
    comparisons_.push_back(
        {variant, series->mode, comparison, /*is_to_previous=*/true, bout, series, noise_floor, duels});
  }
}

Json CaseFigures::to_row(const Compared& compared) const {
  const auto& [ratios, interval, verdict, reason, new_inputs] = compared.comparison;
  Json row = identity();
  extend(row, "device", compared.bout != nullptr ? compared.bout->ran->evidence.device : standing_.record().device);
  extend(row, "mode", name_of(compared.mode), "candidate", standing_.variant(compared.variant).name);
  extend(row, "baseline", compared.is_to_previous ? "previous" : planned_.variants[planned_.baseline].name);
  extend(row, "median", ratios.median, "minimum", ratios.minimum, "maximum", ratios.maximum);
  extend(row, "wins", ratios.wins, "rounds", ratios.rounds);
  extend(row, "interval", interval ? Json{interval->low, interval->high} : Json());
  extend(row, "verdict", name_of(verdict), "reason", or_null(reason));
  extend(row, "confidence", confidence_of(planned_.timing), "min_effect", planned_.timing.min_effect);
  extend(row, "noise_floor", to_json(compared.noise_floor));
  extend(row, "stop", compared.series != nullptr ? Json(name_of(compared.series->stop)) : Json());
  if (new_inputs) {
    extend(row, "new_inputs",
           object_of("ratio", new_inputs->ratio, "pairs", new_inputs->pairs, "shortcut",
                     new_inputs->shortcut == Shortcut::none ? Json() : to_json(new_inputs->shortcut)));
  }
  if (compared.is_to_previous) row["heats"] = compared.duels;
  return row;
}

}  // namespace ksweep
