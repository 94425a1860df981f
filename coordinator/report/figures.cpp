#include "coordinator/report/figures.h"

#include <algorithm>

#include "coordinator/report/device_figures.h"
#include "coordinator/schedule/case_work.h"

namespace ksweep {
namespace {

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

CaseFigures::CaseFigures(const StoredSweep& sweep, const CaseEvidence& evidence, const HeatFile* heat)
    : planned_(evidence.planned),
      record_(evidence.record ? *evidence.record : unfinished(sweep, planned_)),
      heat_(heat) {
  for (std::size_t i = 0; i < planned_.variants.size(); ++i) {
    failures_.push_back(failure_of(planned_, record_, heat != nullptr ? &heat->evidence : nullptr, i));
    const auto& descriptor = build(i).descriptor;
    entrants_.push_back(heat != nullptr && descriptor
                            ? std::optional(entrant_of(planned_.variants[i], *descriptor, heat->evidence))
                            : std::nullopt);
  }
  if (heat == nullptr) return;
  for (const Series& series : heat->evidence.series) tables_.emplace_back(series, series.rounds);
}

const EntrantEvidence* CaseFigures::run_of(std::size_t variant) const {
  const auto entrant = entrants_.at(variant);
  return entrant ? &heat_->evidence.entrants[*entrant] : nullptr;
}

std::optional<std::uint32_t> CaseFigures::timed_entrant(std::size_t variant) const {
  return failures_.at(variant) || tables_.empty() ? std::nullopt : entrants_[variant];
}

Digest CaseFigures::log(std::size_t variant) const {
  if (const auto& failure = failures_[variant]; failure && failure->log) return failure->log;
  return run_of(variant) != nullptr ? run_of(variant)->log : Digest{};
}

Json CaseFigures::identity() const {
  Json row = Json::object();
  row.get_ref<Json::object_t&>().reserve(24);
  row["model"] = planned_.model;
  row["spec"] = planned_.spec;
  row["kernel"] = planned_.kernel;
  row["scenario"] = planned_.scenario;
  row["target"] = planned_.target;
  return row;
}

Json CaseFigures::result(std::size_t variant) const {
  const Build& built = build(variant);
  const std::optional<Failure>& failure = failures_[variant];
  const EntrantEvidence* run = run_of(variant);
  Json row = identity();
  row["variant"] = planned_.variants[variant].name;
  row["ok"] = !failure;
  row["status"] = name_of(failure ? failure->status : Status::ok);
  row["reason"] = failure ? Json(failure->reason) : Json();
  row["symbol"] = built.descriptor ? Json(built.descriptor->symbol) : Json();
  row["code_object_sha256"] = to_json(built.descriptor ? built.descriptor->object : Digest{});
  row["seconds"] = std::round(1e3 * (built.seconds + (run != nullptr ? run->seconds : 0))) / 1e3;
  row["worker"] = or_null(run != nullptr ? heat_->worker : built.worker);
  row["device"] = or_null(run != nullptr ? heat_->evidence.device : "");
  if (run != nullptr) {
    const bool has_outputs = !run->screenings.empty();
    row["validation"] = has_outputs ? validation(variant, *run) : Json();
    row["output_sha256"] = to_json(has_outputs ? run->screenings[0].check.output_sha256 : Digest{});
  }
  if (const auto entrant = timed_entrant(variant)) row["timing"] = timing(planned_.variants[variant], *entrant);
  row["language"] = name_of(planned_.variants[variant].program.language);
  row["toolchain"] = to_json(built.toolchain);
  row["warnings"] = run != nullptr ? Json(run->warnings) : Json::array();
  if (const auto entrant = timed_entrant(variant)) {
    for (const std::string& warning : device_warnings(heat_->evidence, *entrant, planned_.timing))
      row["warnings"].push_back(warning);
  }
  if (run != nullptr && !heat_->evidence.device_uuid.empty()) row["device_uuid"] = heat_->evidence.device_uuid;
  // Only in these languages may one object have several kernels, each with resources of its own.
  if (const Language language = planned_.variants[variant].program.language; language > Language::triton) {
    for (const auto& [name, amount] : built.resources) row["resources"][name] = amount;
  }
  if (log(variant)) row["log"] = log_path(log(variant));
  if (run != nullptr) row["evidence"] = heat_path(record_.heat);
  for (std::size_t i = 0; i < built.scans.size(); ++i)
    row["scans"].push_back(scan_row(planned_.scans.at(i), built.scans[i]));
  if (!planned_.origin.empty()) row["origin"] = planned_.origin;
  return row;
}

Json CaseFigures::validation(std::size_t variant, const EntrantEvidence& run) const {
  if (planned_.reference == Reference::baseline) {
    const EntrantEvidence* baseline = run_of(planned_.baseline);
    const bool was_compared =
        baseline != nullptr && (!baseline->failure || (run.failure && run.failure->status == Status::wrong_output));
    if (!was_compared || build(variant).descriptor == build(planned_.baseline).descriptor) return {};
  }
  // A check gives a verdict, but no errors.
  const auto figure = [&](double value) { return planned_.reference == Reference::check ? Json() : finite(value); };
  Json outputs = Json::object();
  std::uint64_t elements = 0;
  double worst = 0;
  for (const OutputFigures& output : run.outputs) {
    elements += output.elements;
    worst = std::max(worst, std::isnan(output.max_abs_error) ? HUGE_VAL : output.max_abs_error);
    outputs[output.name] = {{"elements", output.elements},
                            {"max_abs_error", figure(output.max_abs_error)},
                            {"atol", figure(output.atol)},
                            {"rtol", figure(output.rtol)},
                            {"sha256", output.sha256.hex()}};
  }
  return {{"reference", name_of(planned_.reference)},
          {"elements", elements},
          {"max_abs_error", figure(worst)},
          {"outputs", std::move(outputs)}};
}

Json CaseFigures::timing(const Variant& variant, std::uint32_t entrant) const {
  Json modes = Json::object();
  for (std::size_t i = 0; i < tables_.size(); ++i) {
    const Series& series = heat_->evidence.series[i];
    const std::vector<double> rounds(tables_[i].of(entrant).begin(), tables_[i].of(entrant).end());
    Json& entry =
        modes[std::string(name_of(series.mode))] = {{"median_us", median(rounds)},
                                                    {"rounds_us", rounds},
                                                    {"noise_floor", to_json(tables_[i].noise_floor(planned_.timing))},
                                                    {"cache", name_of(series.cache)},
                                                    {"threads", heat_->evidence.threads}};
    if (variant.bytes > 0) entry["gb_per_s"] = variant.bytes / median(rounds) / 1e3;
    if (variant.flops > 0) entry["flop_per_s"] = variant.flops / median(rounds) * 1e6;
    add_device_figures(entry, series, entrant);
  }
  return modes;
}

std::vector<CaseFigures::Compared> CaseFigures::comparisons() const {
  std::vector<Compared> all;
  const auto baseline = timed_entrant(planned_.baseline);
  for (std::size_t i = 0; baseline && i < tables_.size(); ++i) {
    const auto noise_floor = tables_[i].noise_floor(planned_.timing);
    for (std::size_t variant = 0; variant < planned_.variants.size(); ++variant) {
      const auto entrant = timed_entrant(variant);
      if (!entrant || variant == planned_.baseline) continue;
      const bool identical = build(variant).descriptor == build(planned_.baseline).descriptor;
      all.push_back({variant, &heat_->evidence.series[i],
                     identical
                         ? Comparison{.interval = Interval{1, 1}, .verdict = Verdict::identical}
                         : compare(tables_[i].of(*entrant), tables_[i].of(*baseline), noise_floor, planned_.timing),
                     noise_floor});
    }
  }
  return all;
}

Json CaseFigures::to_row(const Compared& compared) const {
  const auto& [ratios, interval, verdict, reason] = compared.comparison;
  Json row = identity();
  row["device"] = heat_->evidence.device;
  row["mode"] = name_of(compared.series->mode);
  row["candidate"] = planned_.variants[compared.variant].name;
  row["baseline"] = planned_.variants[planned_.baseline].name;
  row["median"] = ratios.median;
  row["minimum"] = ratios.minimum;
  row["maximum"] = ratios.maximum;
  row["wins"] = ratios.wins;
  row["rounds"] = ratios.rounds;
  row["interval"] = interval ? Json{interval->low, interval->high} : Json();
  row["verdict"] = name_of(verdict);
  row["reason"] = or_null(reason);
  row["confidence"] = compared.series->confidence;
  row["min_effect"] = planned_.timing.min_effect;
  row["noise_floor"] = to_json(compared.noise_floor);
  row["stop"] = name_of(compared.series->stop);
  return row;
}

}  // namespace ksweep
