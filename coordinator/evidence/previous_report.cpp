#include "coordinator/evidence/previous_report.h"

#include "common/base/key.h"
#include "common/codec/keys.h"
#include "coordinator/evidence/audit.h"
#include "coordinator/inventory/evaluate_variant.h"
#include "coordinator/inventory/space.h"
#include "coordinator/results/paths.h"
#include "coordinator/results/tuning_row.h"
#include "coordinator/schedule/case_needs.h"

namespace ksweep {
namespace {

Digest name_key(const Case& planned) {
  return key_of("case", planned.model, planned.spec, planned.kernel, planned.scenario, planned.target);
}

// All that decides whether a variant passes, besides its own executable and the device.
Digest validation_settings_key(const Case& planned, std::uint64_t seed) {
  const Variant reference = planned.reference_program ? reference_as_variant(planned) : Variant{.steps = {{}}};
  return key_of("validation settings", planned.sanitize, seed, planned.reference, planned.reference_program,
                reference.tensors, reference.steps[0].launch.args, planned.variants.at(planned.baseline).name,
                planned.same_bits, planned.timing.threads, planned.timeout_seconds, planned.strict);
}

// What a validation used of its host.
struct HostUse {
  Digest host_files;
  std::vector<std::string> reference_uses;
};

// Nothing if the result was not validated, or was with fewer checks than today's.
std::optional<HostUse> host_use_of(const CaseResults& results, std::uint32_t variant) {
  if (results.is_carried(variant)) {
    const Digest& host_files = results.variant(variant).previous->host_files;
    if (results.planned().checks_version < kChecksVersion) return std::nullopt;
    return HostUse{host_files, results.planned().reference_uses};
  }
  const auto run = results.run(variant);
  if (!run || run->heat_evidence().checks_version < kChecksVersion) return std::nullopt;
  return HostUse{host_files_key(results.record(), run->heat_evidence().reference_uses_sha256, results.build(variant)),
                 run->heat_evidence().reference_uses};
}

// Returns whether any tolerance differed.
bool take_tolerances(std::vector<Tensor>& old, const std::vector<Tensor>& tensors) {
  bool differed = false;
  for (Tensor& tensor : old) {
    if (const Tensor* namesake = find_tensor(tensors, tensor.name)) {
      differed |= std::exchange(tensor.rtol, namesake->rtol) != namesake->rtol;
      differed |= std::exchange(tensor.atol, namesake->atol) != namesake->atol;
    }
  }
  return differed;
}

std::string obstacle_for(const Previous& previous, const Variant& variant, const Target& target) {
  const std::vector<Tensor>& old = previous.executable->tensors;
  if (previous.status != Status::ok) return fmt::format("its previous status was {}", name_of(previous.status));
  if (target.is_interpreter()) return "a report does not hold the sources that the interpreter ran";
  if (const auto name = differing_tensor(old, variant.tensors)) return fmt::format("the tensor `{}` differs", *name);
  for (const Tensor& tensor : old) {
    const Tensor* namesake = find_tensor(variant.tensors, tensor.name);
    if (tensor.init.file && (namesake == nullptr || namesake->init.file != tensor.init.file))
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

void PreviousReport::take_case(const StoredSweep& sweep, const CaseFigures& figures) {
  const CaseResults& results = figures.results();
  const Case& planned = results.planned();
  OldCase& old = cases_[name_key(planned)];
  // Of a merged report's sweeps, the latest that got to the case counts.
  bool is_finished = false;
  for (std::uint32_t i = 0; i < results.size(); ++i)
    is_finished |= !figures.failure(i) || figures.failure(i)->status != Status::not_run;
  auto recency = std::tuple(is_finished, sweep.started, sweep.id);
  if (recency < old.recency) return;
  old = {validation_settings_key(figures.stated(), sweep.plan.seed), {}, planned.tuning, std::move(recency)};
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    if (results.is_unfit(i)) continue;
    const Build& build = results.build(i);
    const auto& failure = figures.failure(i);
    const std::optional<RunSummary> run = figures.run_summary(i);
    const auto host_use = run && !run->device.empty() && !failure ? host_use_of(results, i) : std::nullopt;
    if (host_use) old.reference_uses = host_use->reference_uses;
    OldResult& result = old.results[results.variant(i).name];
    result.previous = {.status = failure ? failure->status : Status::ok,
                       .executable = build.executable,
                       .deterministic = results.variant(i).deterministic,
                       .build_key = build_key_of(build),
                       .toolchain = build.first_launch().toolchain,
                       .device = run ? run->device : "",
                       .run = host_use ? run : std::nullopt,
                       .host_files = host_use ? host_use->host_files : Digest{}};
    for (const StepBuild& step : build.steps) {
      if (step.object) result.object_paths[step.object] = object_path(step.object, step.extension);
    }
  }
  if (old.tuning) old.tuning->best = tuning_row(figures).best;
  if (!planned.is_tuned()) return;
  old.tuning->points.clear();
  for (const Point& point : results.record().points) old.tuning->points.push_back(point.number);
}

PreviousReport::PreviousReport(const fs::path& report) {
  bool has_stopped = false;
  const Audit audit = sound_report(report, "--against", [&](const StoredSweep& sweep, const CaseFigures& figures) {
    has_stopped |= figures.stated().stops_at_fit;
    take_case(sweep, figures);
  });
  if (has_stopped) throw UsageError("--against: {} is of `--until fit`, which leaves no code objects", report.native());
  if (cases_.empty())
    throw UsageError("{} has only surveys, without objects to run; `ksweep diff` takes it", report.native());
  folder_ = audit.folder;
  evidence_sha256_ = audit.evidence_sha256;
}

// A gate does not search again while the space and the tensors are the same. The earlier points become variants.
void PreviousReport::keep_points(Case& planned, const OldCase& old) {
  if (!planned.tuning || !old.tuning || old.tuning->axes != planned.tuning->axes) return;
  Tuning& tuning = *planned.tuning;
  std::vector<std::uint64_t> tried = old.tuning->points;
  std::vector<std::uint64_t> wanted = tuning.points;
  std::ranges::sort(tried);
  std::ranges::sort(wanted);
  if (tuning.searched == 0 ? tried != wanted : tuning.candidates != old.tuning->candidates) return;
  if (planned.until == Stage::time && old.tuning->best.empty()) return;
  const Variant& baseline = planned.variants[planned.baseline];
  if (const auto was = old.results.find(baseline.name);
      was != old.results.end() && was->second.previous.executable &&
      differing_tensor(was->second.previous.executable->tensors, baseline.tensors))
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

// The earlier points that are in today's space. A search starts with the best of them.
std::vector<Variant> PreviousReport::shared_points(Case& planned, const OldCase& old) {
  if (!planned.is_tuned() || !old.tuning) return {};
  Tuning& tuning = *planned.tuning;
  Space space(planned);
  std::vector<Variant> variants;
  for (const std::uint64_t then : old.tuning->points) {
    const std::vector<Binding> values = values_of(old.tuning->axes, then);
    const auto number = number_in(tuning.axes, values);
    auto point = number ? space.point(*number) : std::nullopt;
    if (!point) continue;
    if (tuning.searched > 0 && is_same_point(values, old.tuning->best)) {
      if (std::erase(tuning.points, point->number) == 0 && !tuning.points.empty()) tuning.points.pop_back();
      tuning.points.insert(tuning.points.begin(), point->number);
    }
    variants.push_back(std::move(point->variant));
  }
  return variants;
}

void PreviousReport::attach(Case& planned, std::uint64_t seed, Bundle& bundle) const {
  constexpr std::uint32_t kFewestRounds = 6;
  if (planned.until == Stage::time && planned.timing.rounds > 0 && planned.timing.rounds < kFewestRounds)
    throw UsageError("{} has `rounds: {}`, and --against finds no regression in fewer than {}", planned.model,
                     planned.timing.rounds, kFewestRounds);
  if (planned.stops_at_fit) throw UsageError("--against compares code objects, and `--until fit` makes none");
  planned.is_gated = true;
  planned.checks_version = kChecksVersion;
  const auto found = cases_.find(name_key(planned));
  if (found == cases_.end()) return;
  const OldCase& old = found->second;
  keep_points(planned, old);
  const bool has_same_settings = old.settings == validation_settings_key(planned, seed);
  if (has_same_settings) planned.reference_uses = old.reference_uses;
  const auto give_previous = [&](Variant& variant) {
    const auto result = old.results.find(variant.name);
    if (result == old.results.end()) return;
    Previous& previous = variant.previous.emplace(result->second.previous);
    if (!previous.executable) return;
    const bool has_new_tolerance = take_tolerances(previous.executable->tensors, variant.tensors);
    if (!has_same_settings || has_new_tolerance) previous.run.reset();
    previous.obstacle = obstacle_for(previous, variant, planned.target);
    if (!previous.obstacle.empty() || planned.until == Stage::compile) return;
    for (const auto& [object, path] : result->second.object_paths) bundle.add_hashed(object, folder_ / path);
  };
  std::ranges::for_each(planned.variants, give_previous);
  for (const auto& [name, result] : old.results) {
    if (!planned.autotunes || std::ranges::count(planned.variants, name, &Variant::name) > 0) continue;
    Variant config{name, planned.variants[planned.baseline].tensors};
    give_previous(config);
    planned.previous_configs.push_back({.name = name, .previous = std::move(config.previous)});
  }
  for (Variant& point : shared_points(planned, old)) {
    give_previous(point);
    planned.tuning.value().previous.push_back({.name = point.name, .previous = std::move(point.previous)});
  }
}

}  // namespace ksweep
