#include "coordinator/compare/past.h"

#include <algorithm>

#include "common/key.h"
#include "common/text.h"
#include "coordinator/audit/audit.h"
#include "coordinator/inventory/evaluate_launch.h"
#include "coordinator/inventory/space.h"
#include "coordinator/report/tuning_row.h"

namespace ksweep {
namespace {

Digest name_key(const Case& planned) {
  return key_of("case", planned.model, planned.spec, planned.kernel, planned.scenario, planned.target);
}

// All that decides whether a variant passes, besides its own descriptor and the device.
Digest terms_of(const Case& planned, std::uint64_t seed) {
  const Variant& baseline = planned.variants.at(planned.baseline);
  return key_of("terms", seed, planned.reference, planned.judge, planned.judge ? baseline.launch : Launch{},
                baseline.name, planned.same_bits, planned.timing.threads, planned.timeout_seconds, planned.strict);
}

struct Validation {
  Digest host_files;
  std::vector<std::string> judge_uses;
};

// Nothing if the result was not validated, or was with fewer checks than today's.
std::optional<Validation> validation_of(const Standing& standing, std::uint32_t variant) {
  if (standing.is_carried(variant)) {
    const Digest& host_files = standing.variant(variant).previous->host_files;
    if (standing.planned().checks_version < kChecksVersion) return std::nullopt;
    return Validation{host_files, standing.planned().judge_uses};
  }
  const auto run = standing.run(variant);
  if (!run || run->heat().checks_version < kChecksVersion) return std::nullopt;
  return Validation{host_files_key(standing.record(), run->heat().judge_uses_sha256, standing.build(variant)),
                    run->heat().judge_uses};
}

// Returns whether any differed.
bool take_tolerances(Launch& old, const Launch& launch) {
  bool differed = false;
  for (Tensor& tensor : old.tensors) {
    if (const Tensor* twin = launch.find_tensor(tensor.name)) {
      differed |= std::exchange(tensor.rtol, twin->rtol) != twin->rtol;
      differed |= std::exchange(tensor.atol, twin->atol) != twin->atol;
    }
  }
  return differed;
}

std::string obstacle_for(const Previous& previous, const Variant& variant, const std::string& target) {
  const Launch& old = previous.descriptor->launch;
  if (previous.status != Status::ok) return fmt::format("its previous status was {}", name_of(previous.status));
  if (is_interpreter(target)) return "a report does not hold the sources that the interpreter ran";
  if (const auto name = differing_tensor(old, variant.launch)) return fmt::format("the tensor `{}` differs", *name);
  for (const Tensor& tensor : old.tensors) {
    const Tensor* twin = variant.launch.find_tensor(tensor.name);
    if (tensor.init.file && (twin == nullptr || twin->init.file != tensor.init.file))
      return fmt::format("the file of `{}` differs", tensor.name);
  }
  return "";
}

// Of a point of another space.
std::optional<std::uint64_t> number_in(const std::vector<Axis>& axes, const std::vector<Binding>& values) {
  if (axes.size() != values.size()) return std::nullopt;
  std::vector<std::size_t> choices;
  for (const auto& [name, value] : values) {
    const Axis& axis = axes[choices.size()];
    choices.push_back(std::ranges::find(axis.values, value) - axis.values.begin());
    if (axis.name != name || choices.back() == axis.values.size()) return std::nullopt;
  }
  return number_of(axes, choices);
}

}  // namespace

Past::Past(const fs::path& report) {
  const auto take = [this](const StoredSweep& sweep, const CaseFigures& figures) {
    const Standing& standing = figures.standing();
    const Case& planned = standing.planned();
    OldCase& old = cases_[name_key(planned)];
    // Of a merged report's sweeps, the latest that got to the case counts.
    bool is_finished = false;
    for (std::uint32_t i = 0; i < standing.size(); ++i)
      is_finished |= !figures.failure(i) || figures.failure(i)->status != Status::not_run;
    auto recency = std::tuple(is_finished, sweep.started, sweep.id);
    if (recency < old.recency) return;
    old = {terms_of(planned, sweep.plan.seed), {}, planned.tuning, std::move(recency)};
    for (std::uint32_t i = 0; i < standing.size(); ++i) {
      if (standing.is_unfit(i)) continue;
      const Build& build = standing.build(i);
      const auto& failure = figures.failure(i);
      const Json proof = figures.proof(i);
      const bool has_run = !proof.is_null() && !proof.at("device").is_null();
      const auto validation = has_run && !failure ? validation_of(standing, i) : std::nullopt;
      if (validation) old.judge_uses = validation->judge_uses;
      old.results[standing.variant(i).name] = {
          {.status = failure ? failure->status : Status::ok,
           .descriptor = build.descriptor,
           .deterministic = standing.variant(i).deterministic,
           .build_key = build.key,
           .toolchain = build.toolchain,
           .device = has_run ? proof["device"].get<std::string>() : "",
           .proof = validation ? dump(proof) : "",
           .host_files = validation ? validation->host_files : Digest{}},
          build.descriptor ? object_path(build.descriptor->object, build.extension) : ""};
    }
    if (old.tuning) old.tuning->best = dump(tuning_row(figures).at("best"));
    if (!planned.is_tuned()) return;
    old.tuning->points.clear();
    for (const Point& point : standing.record().points) old.tuning->points.push_back(point.number);
  };
  const Audit audit = sound_report(report, "--against", take);
  if (cases_.empty())
    throw UsageError("{} has only surveys, without objects to run; `ksweep diff` takes it", report.native());
  folder_ = audit.folder;
  evidence_sha256_ = audit.evidence_sha256;
}

// A gate does not search again while the space and the tensors are the same. The points of then become variants.
void Past::keep_points(Case& planned, const OldCase& old) {
  if (!planned.tuning || !old.tuning || old.tuning->axes != planned.tuning->axes) return;
  Tuning& tuning = *planned.tuning;
  std::vector<std::uint64_t> tried = old.tuning->points;
  std::vector<std::uint64_t> wanted = tuning.points;
  std::ranges::sort(tried);
  std::ranges::sort(wanted);
  if (tuning.searched == 0 ? tried != wanted : tuning.candidates != old.tuning->candidates) return;
  if (planned.until == Stage::time && old.tuning->best == "null") return;
  const Variant& baseline = planned.variants[planned.baseline];
  if (const auto was = old.results.find(baseline.name);
      was != old.results.end() && was->second.previous.descriptor &&
      differing_tensor(was->second.previous.descriptor->launch, baseline.launch))
    return;
  Space space(planned);
  std::vector<Variant> variants;
  for (const std::uint64_t number : old.tuning->points) {
    auto point = space.point(number);
    if (!point) return;
    if (old.results.contains(point->variant.name)) variants.push_back(std::move(point->variant));
  }
  std::ranges::move(variants, std::back_inserter(planned.variants));
  tuning.points = old.tuning->points;
  tuning.is_kept = true;
  tuning.best = old.tuning->best;
}

// The points of then that are in today's space. A search starts with the best of them.
std::vector<Variant> Past::shared_points(Case& planned, const OldCase& old) {
  if (!planned.is_tuned() || !old.tuning) return {};
  Tuning& tuning = *planned.tuning;
  Space space(planned);
  std::vector<Variant> variants;
  for (const std::uint64_t then : old.tuning->points) {
    const std::vector<Binding> values = values_of(old.tuning->axes, then);
    const auto number = number_in(tuning.axes, values);
    auto point = number ? space.point(*number) : std::nullopt;
    if (!point) continue;
    if (tuning.searched > 0 && dump(to_object(values)) == old.tuning->best) {
      if (std::erase(tuning.points, point->number) == 0 && !tuning.points.empty()) tuning.points.pop_back();
      tuning.points.insert(tuning.points.begin(), point->number);
    }
    variants.push_back(std::move(point->variant));
  }
  return variants;
}

void Past::attach(Case& planned, std::uint64_t seed, Bundle& bundle) const {
  constexpr std::uint32_t kFewestRounds = 6;
  if (planned.until == Stage::time && planned.timing.rounds > 0 && planned.timing.rounds < kFewestRounds)
    throw UsageError("{} has `rounds: {}`, and --against finds no regression in fewer than {}", planned.model,
                     planned.timing.rounds, kFewestRounds);
  planned.is_gated = true;
  planned.checks_version = kChecksVersion;
  const auto found = cases_.find(name_key(planned));
  if (found == cases_.end()) return;
  const OldCase& old = found->second;
  keep_points(planned, old);
  const bool has_same_terms = old.terms == terms_of(planned, seed);
  if (has_same_terms) planned.judge_uses = old.judge_uses;
  const auto give_previous = [&](Variant& variant) {
    const auto result = old.results.find(variant.name);
    if (result == old.results.end()) return;
    Previous& previous = variant.previous.emplace(result->second.previous);
    if (!previous.descriptor) return;
    const bool has_new_tolerance = take_tolerances(previous.descriptor->launch, variant.launch);
    if (!has_same_terms || has_new_tolerance || previous.deterministic != variant.deterministic) previous.proof.clear();
    previous.obstacle = obstacle_for(previous, variant, planned.target);
    if (previous.obstacle.empty() && planned.until != Stage::compile)
      bundle.add_hashed(previous.descriptor->object, folder_ / result->second.object_path);
  };
  std::ranges::for_each(planned.variants, give_previous);
  for (Variant& point : shared_points(planned, old)) {
    give_previous(point);
    planned.tuning.value().previous.push_back({.name = point.name, .previous = std::move(point.previous)});
  }
}

}  // namespace ksweep
