#include "coordinator/join/join.h"

#include <fmt/core.h>

#include <set>

#include "coordinator/join/join_case.h"
#include "coordinator/results/totals.h"

namespace ksweep {
namespace {

template <class T>
void add_new(std::vector<T>& all, const std::vector<T>& more) {
  for (const T& entry : more) {
    if (std::ranges::find(all, entry) == all.end()) all.push_back(entry);
  }
}

bool names_no_target(const MergeSource& source) {
  return !source.has_evidence() && source.cases.at(0).rows.results.at(0).target == kUnknownTarget;
}

std::string warning_about(const MergeSource& source, bool knows_a_target) {
  const Report& head = source.head;
  if (source.has_evidence()) {
    return head.against && !head.has_passed()        ? "its gate failed"
           : head.sweep.state == SweepState::running ? "it had not ended"
                                                     : head.sweep.cut_short;
  }
  const ScanSummary& scans = source.cases.at(0).rows.scans;
  if (scans.timed_out || scans.returncode != 0) return scans.timed_out ? "its scans timed out" : "its scans failed";
  return knows_a_target && names_no_target(source)
             ? "it names no target, so it meets no result that has one; see --target"
             : "";
}

SourceRow source_row(const MergeSource& source, bool knows_a_target) {
  const Report& head = source.head;
  std::string models;
  for (const ModelRow& model : head.models) models += (models.empty() ? "" : ", ") + model.name;
  return {.source = source_id(source.sha256),
          .name = fmt::format("{} of {}", source.has_evidence() ? head.name() : "Survey", models),
          .has_evidence = source.has_evidence(),
          .warning = warning_about(source, knows_a_target),
          .started = head.sweep.started,
          .path = source_folder(source.sha256),
          .sweep = source.has_evidence() ? std::optional(head.sweep) : std::nullopt,
          .counts = head.counts,
          .against = head.against,
          .timeline = head.timeline};
}

// Adds what a source's head says to the merged head, whose `compiles` and `measurements` must be set.
void add_head(const Report& source, Report& joined) {
  if (joined.sweep.started.empty()) joined.sweep.started = source.sweep.started;
  joined.sweep.finished = std::max(joined.sweep.finished, source.sweep.finished);
  add_new(joined.models, source.models);
  *joined.counts.compiles += source.counts.compiles.value_or(0);
  *joined.counts.measurements += source.counts.measurements.value_or(0);
  for (const auto count :
       {&WorkCounts::builds, &WorkCounts::compile_keys, &WorkCounts::timed_results, &WorkCounts::heats})
    joined.work.*count += source.work.*count;
  for (const auto seconds :
       {&WorkCounts::compile_seconds, &WorkCounts::compile_seconds_saved, &WorkCounts::heat_seconds})
    joined.work.*seconds = rounded_to_milliseconds(joined.work.*seconds + source.work.*seconds);
  add_new(joined.environments.hosts, source.environments.hosts);
  add_new(joined.environments.devices, source.environments.devices);
  add_new(joined.environments.drivers, source.environments.drivers);
  add_new(joined.environments.toolchains, source.environments.toolchains);
  add_new(joined.environments.threads, source.environments.threads);
}

// Every object of every source, also one that only a disagreement names.
std::vector<CodeObjectRow> joined_objects(const std::vector<MergeSource>& sources,
                                          std::map<Digest, std::uint64_t> uses) {
  std::map<Digest, CodeObjectRow> known;
  for (const MergeSource& source : sources) {
    for (const CodeObjectRow& object : source.head.code_objects) {
      CodeObjectRow& entry = known[object.sha256];
      entry = {object.sha256,
               object.target,
               object.symbol,
               object.bytes,
               std::move(entry.resources),
               std::move(entry.scans),
               std::move(entry.symbols),
               uses[object.sha256],
               object.path};
      for (const Resource& resource : object.resources) {
        const auto same = std::ranges::find(entry.resources, resource.name, &Resource::name);
        Resource& most = same != entry.resources.end() ? *same : entry.resources.emplace_back(resource);
        most.amount = std::max(most.amount, resource.amount);
      }
      add_new(entry.scans, object.scans);
      add_new(entry.symbols, object.symbols);
    }
  }
  std::vector<CodeObjectRow> all;
  all.reserve(known.size());
  for (auto& [hash, object] : known) all.push_back(std::move(object));
  return all;
}

// A key names all that went into a build, so two objects show that a compiler or a worker cannot be relied on.
void compare_keys(const std::vector<std::vector<CaseOfSource>>& cases, std::vector<DisagreementRow>& disagreements) {
  std::map<Digest, std::map<Digest, ResultClaim>> builds;
  for (const std::vector<CaseOfSource>& of_sources : cases) {
    for (const CaseOfSource& of_source : of_sources) {
      for (const auto& [key, object, result] : of_source.content->objects)
        builds[key].emplace(object, ResultClaim{&of_source, &of_source.content->rows.results.at(result)});
    }
  }
  for (const auto& [key, objects] : builds) {
    if (objects.size() < 2) continue;
    std::vector<ResultClaim> claims;
    for (const auto& [object, claim] : objects) claims.push_back(claim);
    disagreements.push_back(disagreement(
        DisagreementKind::key,
        fmt::format("the compile key {} gave {} different code objects", key.hex().substr(0, 12), objects.size()),
        claims));
  }
}

std::vector<std::vector<CaseOfSource>> by_case(const std::vector<MergeSource>& sources) {
  std::vector<std::vector<CaseOfSource>> cases;
  std::map<CaseName, std::size_t> positions;
  for (const MergeSource& source : sources) {
    for (const SourceCase& content : source.cases) {
      const auto [position, is_new] = positions.emplace(content.rows.results.at(0).case_name(), cases.size());
      if (is_new) cases.emplace_back();
      cases[position->second].push_back({source_id(source.sha256), &content});
    }
  }
  return cases;
}

}  // namespace

// Of surveys that differ only in how they spell numbers, the same one stays.
void put_in_order(std::vector<MergeSource>& sources) {
  std::multimap<std::tuple<std::string, SweepId, Digest, std::string>, MergeSource> sorted;
  for (MergeSource& source : std::exchange(sources, {})) {
    std::tuple order(source.head.sweep.started, source.head.sweep.id, source.sha256, source.survey_text);
    sorted.emplace(std::move(order), std::move(source));
  }
  for (auto& [order, source] : sorted) {
    if (sources.empty() || sources.back().sha256 != source.sha256) sources.push_back(std::move(source));
  }
}

Report join_sources(const std::vector<MergeSource>& sources, const Digest& evidence_sha256,
                    const std::function<void(const CaseRows&)>& add) {
  const auto cases = by_case(sources);
  std::vector<DisagreementRow> disagreements;
  compare_keys(cases, disagreements);
  std::vector<CaseRows> joined;
  joined.reserve(cases.size());
  for (const std::vector<CaseOfSource>& of_sources : cases) joined.push_back(join_case(of_sources, disagreements));
  std::map<std::pair<CaseName, std::string>, std::set<DisagreementKind>> disputed;
  for (const DisagreementRow& row : disagreements) disputed[{row, row.variant}].insert(row.kind);

  // A gate excuses old failures, so it holds only if all sources were gated and none has seen such a result pass.
  const bool is_gated =
      std::ranges::all_of(sources, [](const MergeSource& source) { return source.head.against.has_value(); }) &&
      std::ranges::count(disagreements, DisagreementKind::status, &DisagreementRow::kind) == 0;
  Totals totals;
  std::set<CaseName> pairs;
  std::map<Digest, std::uint64_t> uses;
  for (CaseRows& rows : joined) {
    if (!is_gated)
      std::erase_if(rows.comparisons,
                    [](const ComparisonRow& row) { return row.is_to_previous() && !row.is_regression(); });
    for (ResultRow& row : rows.results) {
      if (!is_gated) row.against.reset();
      if (const auto kinds = disputed.find({row, row.variant}); kinds != disputed.end())
        row.disagreements.assign(kinds->second.begin(), kinds->second.end());
      const std::vector<Digest> objects = row.objects();
      for (const Digest& object : std::set(objects.begin(), objects.end())) ++uses[object];
    }
    const CaseName& name = rows.results.at(0);
    pairs.insert({name.model, name.spec, name.kernel, name.scenario});
    totals.add(rows);
    add(rows);
  }

  Report head{.sweep = {.evidence_sha256 = evidence_sha256},
              .counts = totals.counts(),
              .candidates = totals.candidates(),
              .code_objects = joined_objects(sources, std::move(uses))};
  head.counts.pairs = pairs.size();
  head.counts.code_objects = head.code_objects.size();
  head.counts.compiles = head.counts.measurements = 0;
  head.counts.regressions = totals.against().regressions;
  head.counts.disagreements = disagreements.size();
  head.disagreements = std::move(disagreements);
  if (is_gated) head.against = totals.against();
  const bool knows_a_target = !std::ranges::all_of(sources, names_no_target);
  for (const MergeSource& source : sources) {
    head.sources.push_back(source_row(source, knows_a_target));
    add_head(source.head, head);
  }
  return head;
}

}  // namespace ksweep
