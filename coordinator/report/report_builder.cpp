#include "coordinator/report/report_builder.h"

#include <algorithm>

#include "coordinator/report/tuning_row.h"

namespace ksweep {
namespace {

double in_milliseconds(double seconds) { return std::round(seconds * 1e3) / 1e3; }

}  // namespace

void ReportBuilder::add(const CaseFigures& figures) {
  const Standing& standing = figures.standing();
  for (const Bout& bout : standing.record().bouts) add_heat(bout);
  for (std::uint32_t i = 0; i < standing.size(); ++i) {
    add_build(standing.build(i));
    if (!standing.is_unfit(i)) add_result(figures, i);
  }
  for (const CaseFigures::Compared& compared : figures.comparisons())
    add_comparison(compared, figures.to_row(compared));
  if (standing.planned().tuning) tuning_.push_back(tuning_row(figures));
}

void ReportBuilder::add_heat(const Bout& bout) {
  if (!bout.ran || !heats_.insert(bout.heat).second) return;
  const auto& [worker, seconds, seen, ended] = *bout.ran;
  heat_seconds_ += seconds;
  threads_.insert(seen.threads);
  if (!seen.driver.empty()) drivers_.insert({worker, seen.device, seen.device_uuid, seen.driver});
}

void ReportBuilder::add_result(const CaseFigures& figures, std::uint32_t variant) {
  const Standing& standing = figures.standing();
  const Case& planned = standing.planned();
  results_.push_back(figures.result(variant));
  if (variant == planned.baseline) add_to_survey(planned, standing.record().builds, results_.back());
  add_object(standing.build(variant), planned);
  if (figures.failure(variant)) ++failed_;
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

void ReportBuilder::add_comparison(const CaseFigures::Compared& compared, Json row) {
  Json names;
  for (const char* key : {"model", "target", "device", "mode", "candidate", "baseline"}) names[key] = row.at(key);
  const auto [position, is_new] = candidate_positions_.emplace(dump(names), candidates_.size());
  if (is_new) candidates_.emplace_back().names = std::move(names);
  Candidate& candidate = candidates_[position->second];
  candidate.tally.add(compared.comparison.ratios);
  ++candidate.verdicts[compared.comparison.verdict];
  comparisons_.push_back(std::move(row));
}

void ReportBuilder::add_to_survey(const Case& planned, const std::vector<Build>& builds, const Json& result) {
  Json& survey = surveys_[survey_path(planned.model, planned.target)];
  if (survey.is_null()) {
    const auto model = std::ranges::find(sweep_.plan.models, planned.model, &Model::name);
    if (model == sweep_.plan.models.end()) throw Error("the plan has no model `{}`", planned.model);
    survey = {{"model", model->name},  {"inventory", model->inventory}, {"pairs", Json::array()},
              {"sweep_returncode", 0}, {"sweep_timed_out", false},      {"sweep_timeout_seconds", 0.0}};
  }
  Json& pair = survey["pairs"].emplace_back();
  for (const char* key : {"spec", "kernel", "scenario", "ok", "reason", "symbol", "code_object_sha256", "seconds"})
    pair[key] = result.at(key);

  for (std::size_t i = 0; i < planned.scans.size(); ++i) {
    Json& timeout = survey["sweep_timeout_seconds"];
    timeout = std::max(timeout.get<double>(), planned.scans[i].timeout_seconds);
    for (const Build& build : builds) {
      if (!build.descriptor) continue;
      const Scanned& scanned = build.scans.at(i);
      constexpr int kNotRun = 127;  // as from a shell
      if (scanned.timed_out) survey["sweep_timed_out"] = true;
      if (scanned.timed_out || survey["sweep_returncode"] == 0)
        survey["sweep_returncode"] = scanned.failure ? kNotRun : scanned.returncode;
    }
  }
}

Json ReportBuilder::counts() const {
  return {{"pairs", sweep_.plan.pairs},      {"results", results_.size()}, {"failed", failed_},
          {"code_objects", objects_.size()}, {"compiles", compiles_},      {"measurements", measurements_.size()}};
}

Json ReportBuilder::against() const {
  Json summary = {{"evidence_sha256", sweep_.plan.against.hex()}};
  const auto count = [&](auto holds) {
    return std::ranges::count_if(results_, [&](const Json& row) { return holds(row.at("against")); });
  };
  for (const std::string_view change : names_in<Change>())
    summary[std::string(change)] = count([&](const Json& entry) { return entry.at("change") == change; });
  summary["new_failures"] = count([](const Json& entry) { return entry.at("new_failure") == true; });
  summary["regressions"] = std::ranges::count_if(
      comparisons_, [](const Json& row) { return row.at("baseline") == "previous" && row.at("verdict") == "slower"; });
  return summary;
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

Json ReportBuilder::candidates() const {
  Json rows = Json::array();
  for (const auto& [names, tally, verdicts] : candidates_) {
    Json& row = rows.emplace_back(names);
    row["cases"] = tally.medians.size();
    row["better_medians"] = tally.better_medians;
    row["all_rounds_better"] = tally.all_rounds_better;
    row["all_rounds_worse"] = tally.all_rounds_worse;
    row["geometric_mean"] = geometric_mean(tally.medians);
    for (const auto& [verdict, count] : verdicts) row["verdicts"][std::string(name_of(verdict))] = count;
  }
  return rows;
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

Json ReportBuilder::finish(const Digest& evidence_sha256) {
  Json models = Json::array();
  for (const Model& model : sweep_.plan.models) {
    models.emplace_back(Json{{"model", model.name}, {"inventory", model.inventory}}).update(Json::parse(model.carried));
  }
  Json report = Json::object();
  report.get_ref<Json::object_t&>().reserve(16);  // growing would copy the results
  report["schema_version"] = kReportVersion;
  report["sweep"] = {
      {"id", sweep_.id},           {"state", name_of(sweep_.state)},
      {"started", sweep_.started}, {"finished", sweep_.finished.empty() ? Json() : Json(sweep_.finished)},
      {"seed", sweep_.plan.seed},  {"evidence_sha256", evidence_sha256.hex()}};
  if (!sweep_.cut_short.empty()) report["sweep"]["cut_short"] = sweep_.cut_short;
  if (sweep_.retry_of != 0) report["sweep"]["retry_of"] = sweep_.retry_of;
  report["models"] = std::move(models);
  report["counts"] = counts();
  if (sweep_.plan.against) report["against"] = against();
  report["work"] = {{"builds", builds_},
                    {"compile_keys", keys_.size()},
                    {"compile_seconds", in_milliseconds(compile_seconds_)},
                    {"compile_seconds_saved", in_milliseconds(saved_seconds_)},
                    {"timed_results", timed_},
                    {"heats", heats_.size()},
                    {"heat_seconds", in_milliseconds(heat_seconds_)}};
  report["results"] = std::move(results_);
  report["comparisons"] = std::move(comparisons_);
  report["candidates"] = candidates();
  report["code_objects"] = code_objects();
  report["tuning"] = std::move(tuning_);
  report["environments"] = environments();
  return report;
}

}  // namespace ksweep
