#include "coordinator/join/join_case.h"

#include <fmt/core.h>

#include <deque>
#include <map>
#include <set>

#include "common/base/key.h"
#include "common/codec/keys.h"

namespace ksweep {
namespace {

// Whether the result passed the stage at which the other failed.
bool contradicts(const ResultRow& result, const ResultRow& failure) {
  const bool failed_to_build =
      std::ranges::any_of(failure.steps, [](const StepRow& step) { return step.launch && !step.launch->object; });
  return result.ok && (result.run || failed_to_build || (result.imported && failure.imported));
}

bool has_failed_its_gate(const ResultClaim& claim) {
  return (claim.row->against && claim.row->against->new_failure) ||
         std::ranges::any_of(claim.by->content->rows.comparisons, [&](const ComparisonRow& row) {
           return row.is_regression() && row.candidate == claim.row->variant;
         });
}

// The claim with the greatest weight is kept. A failure or a regression always wins. Then a sweep that went to a later
// stage wins, then a result that is ok or timed, and then the newest.
auto weight_of(const ResultClaim& claim) {
  return std::tuple(claim.row->has_failed(), has_failed_its_gate(claim), claim.by->content->until, claim.row->ok,
                    !claim.row->timing.empty(), claim.by);
}

// Groups claims by device and toolchain. A claim that lacks one joins the first group that it does not differ from.
std::vector<std::vector<ResultClaim>> by_setting(const std::vector<ResultClaim>& claims) {
  std::vector<std::vector<ResultClaim>> settings;
  for (const int unknowns : {0, 1, 2}) {
    for (const ResultClaim& claim : claims) {
      const ResultRow& row = *claim.row;
      if ((row.device.empty() ? 1 : 0) + (row.toolchain ? 0 : 1) != unknowns) continue;
      const auto found = std::ranges::find_if(settings, [&](const std::vector<ResultClaim>& setting) {
        const ResultRow& first = *setting[0].row;
        return (row.device.empty() || row.device == first.device) &&
               (!row.toolchain || row.toolchain == first.toolchain);
      });
      (found == settings.end() ? settings.emplace_back() : *found).push_back(claim);
    }
  }
  return settings;
}

// How many different builds the claims have. A survey knows only a result's first object, and a failed build only some.
std::size_t distinct_builds(const std::vector<ResultClaim>& claims) {
  std::set<Digest> firsts;
  std::set<std::vector<Digest>> wholes;
  for (const auto& [by, row] : claims) {
    const auto is_built = [](const StepRow& step) { return !step.launch || step.launch->object; };
    if (!row->object || !std::ranges::all_of(row->steps, is_built)) continue;
    firsts.insert(row->object);
    if (!row->imported) wholes.insert(row->objects());
  }
  return std::max(firsts.size(), wholes.size());
}

// The position of the first launch at which the claims' objects differ, or 0 if there is none.
std::size_t first_differing_launch(const std::vector<ResultClaim>& claims) {
  const std::vector<Digest> first = claims.at(0).row->objects();
  std::optional<std::size_t> position;
  for (const auto& [by, row] : claims) {
    const std::vector<Digest> other = row->objects();
    if (row->imported || other == first) continue;
    const std::size_t differing = std::ranges::mismatch(first, other).in1 - first.begin();
    position = std::min(differing, position.value_or(differing));
  }
  return position.value_or(0);
}

const ResultRow* result_named(const CaseOfSource& of_source, const std::string& variant) {
  const std::vector<ResultRow>& results = of_source.content->rows.results;
  const auto found = std::ranges::find(results, variant, &ResultRow::variant);
  return found == results.end() ? nullptr : &*found;
}

class CaseJoiner {
 public:
  CaseJoiner(const std::vector<CaseOfSource>& of_sources, std::vector<DisagreementRow>& disagreements)
      : of_sources_(of_sources), disagreements_(disagreements) {
    const CaseRows& latest = of_sources.back().content->rows;
    baseline_ = latest.results.at(latest.baseline).variant;
  }

  CaseRows join() {
    std::vector<std::string> variants;
    std::map<std::string, std::vector<ResultClaim>> claims;
    for (const CaseOfSource& of_source : of_sources_) {
      rows_.inventory = of_source.content->rows.inventory;
      rows_.scans.add(of_source.content->rows.scans);
      for (const ResultRow& stated : of_source.content->rows.results) {
        const ResultRow& row = stated.imported ? as_baseline(stated) : stated;
        std::vector<ResultClaim>& same = claims[row.variant];
        if (same.empty()) variants.push_back(row.variant);
        same.push_back({&of_source, &row});
      }
    }
    for (const std::string& variant : variants) join_variant(claims[variant]);
    // For the survey file. Where the baseline failed on any device, it is that result.
    const auto order = [&](const ResultRow& row) { return std::pair(row.variant != baseline_, row.ok); };
    rows_.baseline = std::ranges::min_element(rows_.results, {}, order) - rows_.results.begin();
    join_comparisons();
    join_tuning();
    return std::move(rows_);
  }

 private:
  // A survey has only baselines, and does not know their names.
  const ResultRow& as_baseline(const ResultRow& imported) {
    ResultRow& row = renamed_.emplace_back(imported);
    row.variant = baseline_;
    return row;
  }

  void join_variant(const std::vector<ResultClaim>& claims) {
    const auto contradicted = std::ranges::find_if(claims, [&](const ResultClaim& claim) {
      return claim.row->has_failed() &&
             std::ranges::any_of(claims, [&](const ResultClaim& other) { return contradicts(*other.row, *claim.row); });
    });
    if (contradicted != claims.end())
      disagreements_.push_back(disagreement(
          DisagreementKind::status, fmt::format("it is both ok and {}", name_of(contradicted->row->status)), claims));
    for (const std::vector<ResultClaim>& setting : by_setting(claims)) {
      if (const std::size_t builds = distinct_builds(setting); builds > 1)
        disagreements_.push_back(
            disagreement(DisagreementKind::object, fmt::format("it has {} different code objects", builds), setting));
      const ResultClaim& chosen = *std::ranges::max_element(setting, {}, weight_of);
      chosen_.emplace(chosen.by, chosen.row->variant);
      for (const ResultClaim& claim : setting) {
        if (chosen.row->has_failed()) failed_.emplace(claim.by, chosen.row->variant);
      }
      ResultRow& row = rows_.results.emplace_back(*chosen.row);
      row.source = chosen.by->source;
      if (!row.evidence.empty()) row.evidence = fmt::format("{}{}/{}", kSourcesFolder, row.source, row.evidence);
    }
  }

  void join_comparisons() {
    std::map<std::string, std::vector<Claim<ComparisonRow>>> of_same_objects;
    for (const CaseOfSource& of_source : of_sources_) {
      for (const ComparisonRow& row : of_source.content->rows.comparisons) {
        if (chosen_.contains({&of_source, row.candidate}) && !failed_.contains({&of_source, row.baseline}))
          rows_.comparisons.emplace_back(row).source = of_source.source;
        const ResultRow* baseline = result_named(of_source, row.baseline);
        if (baseline == nullptr || (row.verdict != Verdict::faster && row.verdict != Verdict::slower)) continue;
        std::string key;
        append_all(key, row.device, name_of(row.mode), row.candidate, row.baseline, baseline->objects(),
                   result_named(of_source, row.candidate)->objects());
        of_same_objects[key].push_back({&of_source, &row});
      }
    }
    for (const auto& [key, claims] : of_same_objects) {
      const ComparisonRow& first = *claims[0].row;
      if (std::ranges::all_of(claims, [&](const auto& claim) { return claim.row->verdict == first.verdict; })) continue;
      disagreements_.push_back(
          {first, first.candidate, DisagreementKind::verdict, "it is both faster and slower than " + first.baseline});
      for (const auto& [by, row] : claims) {
        disagreements_.back().claims.push_back({by->source, row->kernel, row->scenario, row->device, std::nullopt,
                                                ClaimedComparison{row->verdict, row->median}, row->reason});
      }
    }
  }

  // For each race and device, the latest row that has a best.
  void join_tuning() {
    std::map<std::pair<std::string, std::string>, std::map<std::string, Claim<TuningRow>>> races;
    for (const CaseOfSource& of_source : of_sources_) {
      for (const TuningRow& row : of_source.content->rows.tuning) {
        Claim<TuningRow>& claim = races[{row.tuned_variant, row.autotuner}][row.device];
        if (claim.row == nullptr || claim.row->best.empty() || !row.best.empty()) claim = {&of_source, &row};
      }
    }
    for (auto& [race, latest] : races) join_race(std::move(latest));
  }

  void join_race(std::map<std::string, Claim<TuningRow>> latest) {
    if (latest.size() > 1) latest.erase("");
    for (const auto& [device, claim] : latest) {
      TuningRow& row = rows_.tuning.emplace_back(*claim.row);
      row.source = claim.by->source;
      if (!failed_.contains({claim.by, row.variant})) continue;
      row.best.clear();
      row.variant.clear();
      row.ratio.reset();
      row.interval.reset();
      row.verdict.reset();
    }
  }

  const std::vector<CaseOfSource>& of_sources_;
  std::vector<DisagreementRow>& disagreements_;
  CaseRows rows_;
  std::string baseline_;  // the name that the latest source gives it; surveys come first
  std::deque<ResultRow> renamed_;
  // Variants of each source: those that the merged report keeps, and those that failed in a source of the same setting.
  std::set<std::pair<const CaseOfSource*, std::string>> chosen_;
  std::set<std::pair<const CaseOfSource*, std::string>> failed_;
};

}  // namespace

CaseRows join_case(const std::vector<CaseOfSource>& of_sources, std::vector<DisagreementRow>& disagreements) {
  return CaseJoiner(of_sources, disagreements).join();
}

DisagreementRow disagreement(DisagreementKind kind, std::string reason, const std::vector<ResultClaim>& claims) {
  const ResultRow& first = *claims.at(0).row;
  DisagreementRow entry{first, first.variant, kind, std::move(reason)};
  const std::size_t launch = first_differing_launch(claims);
  for (const auto& [by, row] : claims) {
    const std::vector<Digest> objects = row->objects();
    const Digest object = launch == 0 ? row->object : launch < objects.size() ? objects[launch] : Digest();
    entry.claims.push_back({by->source, row->kernel, row->scenario, row->device,
                            ClaimedResult{row->toolchain, row->status, object}, std::nullopt, row->reason});
  }
  return entry;
}

}  // namespace ksweep
