#include "coordinator/report/report_builder.h"

#include <algorithm>

#include "coordinator/report/tuning_row.h"

namespace ksweep {
namespace {

double in_milliseconds(double seconds) { return std::round(seconds * 1e3) / 1e3; }

ScanSummary summary_of_scans(const Case& planned, const std::vector<Build>& builds) {
  constexpr int kNotRun = 127;  // as from a shell
  ScanSummary summary;
  for (std::size_t i = 0; i < planned.scans.size(); ++i) {
    summary.add({.timeout_seconds = planned.scans[i].timeout_seconds});
    for (const Build& build : builds) {
      if (!build.descriptor) continue;
      const Scanned& scanned = build.scans.at(i);
      summary.add({scanned.failure ? kNotRun : scanned.returncode, scanned.timed_out});
    }
  }
  return summary;
}

}  // namespace

CaseRows rows_of(const StoredSweep& sweep, const CaseFigures& figures) {
  const Standing& standing = figures.standing();
  const Case& planned = standing.planned();
  const auto model = std::ranges::find(sweep.plan.models, planned.model, &Model::name);
  if (model == sweep.plan.models.end()) throw Error("the plan has no model `{}`", planned.model);
  CaseRows rows{.inventory = model->inventory, .scans = summary_of_scans(planned, standing.record().builds)};
  for (std::uint32_t i = 0; i < standing.size(); ++i) {
    if (standing.is_unfit(i)) continue;
    if (i == planned.baseline) rows.baseline = rows.results.size();
    rows.results.push_back(figures.result(i));
  }
  for (const CaseFigures::Compared& compared : figures.comparisons())
    rows.comparisons.push_back(figures.to_row(compared));
  if (planned.tuning) rows.tuning.push_back(tuning_row(figures));
  return rows;
}

void ReportBuilder::add(const CaseFigures& figures, const CaseRows& rows) {
  const Standing& standing = figures.standing();
  for (const Bout& bout : standing.record().bouts) add_heat(bout);
  for (std::uint32_t i = 0; i < standing.size(); ++i) {
    add_build(standing.build(i));
    if (!standing.is_unfit(i)) add_result(figures, i);
  }
  totals_.add(rows);
}

void ReportBuilder::add_heat(const Bout& bout) {
  if (!bout.ran || !heats_.insert(bout.heat).second) return;
  const auto& [worker, seconds, seen, ended] = *bout.ran;
  heat_seconds_ += seconds;
  timeline_.add(worker, /*is_heat=*/true, ended, seconds);
  threads_.insert(seen.threads);
  if (!seen.driver.empty()) drivers_.insert({worker, seen.device, seen.device_uuid, seen.driver});
}

void ReportBuilder::add_result(const CaseFigures& figures, std::uint32_t variant) {
  const Standing& standing = figures.standing();
  add_object(standing.build(variant), standing.planned());
  if (const Digest log = figures.log(variant)) blobs_[log_path(log)] = log;
  if (const auto run = figures.timed_run(variant)) {
    ++timed_;
    measurements_.emplace(run->bout->heat, run->entrant);
  }
}

void ReportBuilder::add_build(const Build& build) {
  if (!build.key) return;
  ++builds_;
  const bool compiled_for_this = keys_.insert(build.key).second && build.compiled_for_sweep;
  compiles_ += compiled_for_this ? 1 : 0;
  (compiled_for_this ? compile_seconds_ : saved_seconds_) += build.seconds;
  if (compiled_for_this) timeline_.add(build.worker, /*is_heat=*/false, build.ended, build.seconds);
}

void ReportBuilder::add_object(const Build& build, const Case& planned) {
  if (!build.descriptor) return;
  const Digest& hash = build.descriptor->object;
  CodeObject& object = objects_
                           .try_emplace(hash, CodeObject{planned.target, object_path(hash, build.extension),
                                                         build.bytes, build.resources})
                           .first->second;
  blobs_[object.path] = hash;
  ++object.results;
  for (std::size_t i = 0; i < std::min(object.resources.size(), build.resources.size()); ++i)
    object.resources[i].amount = std::max(object.resources[i].amount, build.resources[i].amount);
  if (std::ranges::count(object.symbols, build.descriptor->symbol) == 0)
    object.symbols.push_back(build.descriptor->symbol);
  for (std::size_t i = 0; i < build.scans.size(); ++i) {
    if (const Digest& log = build.scans[i].log) blobs_[log_path(log)] = log;
    if (Json row = scan_row(planned.scans.at(i), build.scans[i]); std::ranges::count(object.scans, row) == 0)
      object.scans.push_back(std::move(row));
  }
}

Json ReportBuilder::counts() const {
  return {{"pairs", sweep_.plan.pairs},      {"results", totals_.results()}, {"failed", totals_.failed()},
          {"code_objects", objects_.size()}, {"compiles", compiles_},        {"measurements", measurements_.size()},
          {"unchecked", totals_.unchecked()}};
}

Json ReportBuilder::code_objects() const {
  Json::object_t entries;
  entries.reserve(objects_.size());
  for (const auto& [hash, object] : objects_) {
    Json resources = Json::object();
    for (const auto& [name, amount] : object.resources) resources[name] = amount;
    entries.emplace_back(hash.hex(), Json{{"target", object.target},
                                          {"symbol", object.symbols.at(0)},
                                          {"bytes", object.bytes},
                                          {"resources", std::move(resources)},
                                          {"scans", object.scans},
                                          {"symbols", object.symbols},
                                          {"results", object.results},
                                          {"path", object.path}});
  }
  return entries;
}

Json ReportBuilder::environments() const {
  Json devices = Json::array();
  Json toolchains = Json::array();
  std::vector<Capability> pins = sweep_.pins;
  std::ranges::sort(pins, std::less{}, &Capability::need);
  for (const auto& [need, identity, description, instruction_set, gpus] : pins) {
    Json& entry = (need.language ? toolchains : devices).emplace_back();
    if (need.language) entry["language"] = name_of(*need.language);
    entry["target"] = need.target;
    entry[need.language ? "version" : "model"] = description;
    entry["instruction_set"] = instruction_set;
    entry["sha256"] = identity.hex();
  }
  Json drivers = Json::array();
  for (const auto& [worker, device, uuid, version] : drivers_)
    drivers.push_back({{"worker", worker}, {"device", device}, {"device_uuid", uuid}, {"version", version}});
  return {{"hosts", to_json(sweep_.hosts)},
          {"devices", devices},
          {"drivers", drivers},
          {"toolchains", toolchains},
          {"threads", threads_}};
}

Json ReportBuilder::head(const Digest& evidence_sha256) const {
  Json models = Json::array();
  for (const Model& model : sweep_.plan.models) {
    models.emplace_back(Json{{"model", model.name}, {"inventory", model.inventory}}).update(Json::parse(model.carried));
  }
  Json report = Json::object();
  report.get_ref<Json::object_t&>().reserve(16);  // growing would copy what is there
  report["schema_version"] = kReportVersion;
  report["sweep"] = {
      {"id", sweep_.id},           {"state", name_of(sweep_.state)},
      {"started", sweep_.started}, {"finished", sweep_.finished.empty() ? Json() : Json(sweep_.finished)},
      {"seed", sweep_.plan.seed},  {"evidence_sha256", evidence_sha256.hex()}};
  if (!sweep_.cut_short.empty()) report["sweep"]["cut_short"] = sweep_.cut_short;
  if (sweep_.retry_of != 0) report["sweep"]["retry_of"] = sweep_.retry_of;
  report["models"] = std::move(models);
  report["counts"] = counts();
  if (sweep_.plan.against) report["against"] = totals_.against(sweep_.plan.against.hex());
  report["work"] = {{"builds", builds_},
                    {"compile_keys", keys_.size()},
                    {"compile_seconds", in_milliseconds(compile_seconds_)},
                    {"compile_seconds_saved", in_milliseconds(saved_seconds_)},
                    {"timed_results", timed_},
                    {"heats", heats_.size()},
                    {"heat_seconds", in_milliseconds(heat_seconds_)}};
  report["results"] = Json::array();
  report["comparisons"] = Json::array();
  report["candidates"] = totals_.candidates();
  report["code_objects"] = code_objects();
  report["tuning"] = Json::array();
  report["environments"] = environments();
  if (!timeline_.empty()) report["timeline"] = timeline_.to_json();
  return report;
}

}  // namespace ksweep
