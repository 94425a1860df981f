#include "coordinator/strategy/race.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "common/stats/statistics.h"

namespace ksweep {
namespace {

constexpr std::size_t kInHeat = 15;
constexpr std::size_t kInFinal = 7;
constexpr std::uint32_t kFirstRounds = 4;
constexpr std::uint32_t kMostRounds = 16;
constexpr std::uint32_t kFinalRounds = 48;
constexpr std::uint32_t kFewestFinalRounds = 8;  // that give an interval at 99%
constexpr double kFirstMargin = 0.2;

bool is_in_race(const CaseHeat& heat, std::uint32_t race) {
  return (heat.purpose == Purpose::qualifier || heat.purpose == Purpose::final) &&
         (heat.repeat == 0 || heat.race == race);
}

// The points with distinct executables, apart from the baseline's. By default, those of all races.
std::set<std::uint32_t> distinct_points(const CaseResults& results, std::optional<std::uint32_t> race = {}) {
  std::set<std::uint32_t> found;
  for (std::uint32_t i = results.declared(); i < results.size(); ++i) {
    if (results.build(i).executable && (!race || results.point(i).race == race))
      found.insert(results.first_identical(i));
  }
  found.erase(results.first_identical(results.baseline()));
  return found;
}

// Splits the points over heats of even size. Each is a copy of `shared`, whose members come first.
std::vector<CaseHeat> split_into_heats(const std::vector<std::uint32_t>& points, const CaseHeat& shared) {
  std::vector<CaseHeat> heats((points.size() + kInHeat - 1) / kInHeat, shared);
  for (std::size_t i = 0; i < points.size(); ++i) heats[i % heats.size()].members.push_back(points[i]);
  return heats;
}

// Fewer than wanted where they would take longer than the case's own rounds may.
std::uint32_t rounds_within_cap(const CaseResults& results, const Rank& leader, std::size_t variants,
                                std::uint32_t fewest, std::uint32_t wanted) {
  const Series& series = leader.run.heat_evidence().series.at(0);
  const Visit& visit = *std::ranges::find(series.visits, leader.run.position, &Visit::variant);
  const double visit_seconds = median(visit.samples_us) * static_cast<double>(visit.calls * series.samples) / 1e6 +
                               results.planned().timing.warmup_ms / 1e3;
  const double round_seconds = visit_seconds * (static_cast<double>(variants) + 2 / leader.ratio);
  const double affordable = results.planned().timing.max_seconds / round_seconds;
  return std::max(fewest, affordable < wanted ? static_cast<std::uint32_t>(affordable) / 2 * 2 : wanted);
}

// A shortcut that the baseline has too shows only beside a third kernel that lacks it.
bool shares_baselines_shortcut(const Series& series, std::uint32_t position, double min_effect) {
  const auto shows = [&](const Series& in, std::uint32_t compared, Shortcut shortcut) {
    const auto found = on_new_inputs(in, compared, min_effect);
    return found && found->shortcut == shortcut;
  };
  return std::ranges::any_of(series.variants, [&](std::uint32_t third) {
    return shows(series, third, Shortcut::baseline) &&
           shows({.variants = {third, position}, .new_inputs = series.new_inputs}, position, Shortcut::candidate);
  });
}

std::vector<CaseHeat> next_stage_of(const CaseResults& results, std::uint32_t race) {
  const Case& planned = results.planned();
  const std::vector<CaseHeat>& heats = results.record().heats;
  const std::vector<Rank> ranked = ranks(results, race);
  if (ranked.empty() || results.fault(results.baseline())) return {};
  const CaseHeat& last =
      *std::find_if(heats.rbegin(), heats.rend(), [&](const CaseHeat& heat) { return is_in_race(heat, race); });
  if (last.purpose == Purpose::final) return {};
  const Rank& leader = ranked[0];
  const std::uint32_t stage = last.repeat;
  const double margin = std::max(planned.timing.min_effect, std::ldexp(kFirstMargin, -static_cast<int>(stage)));
  std::size_t starters = 0;
  std::vector<std::uint32_t> rivals;
  for (const Rank& rank : std::span(ranked).subspan(1)) {
    if (rank.run.heat->repeat != stage) break;
    ++starters;
    if (rank.best_relative_time <= leader.relative_time * (1 + margin)) rivals.push_back(rank.variant);
  }
  rivals.resize(std::min(rivals.size(), std::max(kInFinal - 1, starters / 2)));
  if (rivals.empty()) return {};
  const bool is_final = rivals.size() < kInFinal;
  const std::uint32_t rounds = rounds_within_cap(results, leader, std::min(rivals.size(), kInHeat) + 1,
                                                 is_final ? kFewestFinalRounds : kFirstRounds,
                                                 is_final     ? kFinalRounds
                                                 : stage == 0 ? 2 * kFirstRounds
                                                              : kMostRounds);
  return split_into_heats(rivals, {.purpose = is_final ? Purpose::final : Purpose::qualifier,
                                   .members = {results.baseline(), leader.variant},
                                   .rounds = rounds,
                                   .repeat = stage + 1,
                                   .race = race});
}

}  // namespace

std::optional<OnNewInputs> shortcut_of(const CaseResults& results, std::uint32_t variant) {
  for (const CaseHeat* heat : results.heats(variant)) {
    const auto run = heat->purpose != Purpose::regression_check ? results.run_in(*heat, variant) : std::nullopt;
    if (!run) continue;
    for (const Series& series : run->heat_evidence().series) {
      const double min_effect = results.planned().timing.min_effect;
      const auto found = on_new_inputs(series, run->position, min_effect);
      if (!found) continue;
      if (found->shortcut == Shortcut::candidate || shares_baselines_shortcut(series, run->position, min_effect))
        return found;
    }
  }
  return std::nullopt;
}

std::vector<Rank> ranks(const CaseResults& results, std::uint32_t race) {
  std::vector<Rank> found;
  std::map<const CaseHeat*, RoundTable> tables;
  for (const std::uint32_t i : distinct_points(results, race)) {
    if (results.fault(i) || shortcut_of(results, i)) continue;
    std::map<std::uint32_t, RunInHeat> stages;
    for (const CaseHeat* heat : results.heats(i)) {
      const auto run = is_in_race(*heat, race) ? results.run_in(*heat, i) : std::nullopt;
      if (run && run->is_timed() && run->heat_evidence().series[0].has_baseline)
        stages.insert_or_assign(heat->repeat, *run);
    }
    if (stages.empty()) continue;
    if (stages.size() > 1) stages.erase(0);
    Rank rank{i, stages.rbegin()->second};
    for (const auto& [stage, run] : stages) {
      const CaseHeat& heat = *run.heat;
      const Series& series = run.heat_evidence().series[0];
      const RoundTable& table = tables.try_emplace(&heat, series, series.rounds).first->second;
      // A host's noise affects a slow baseline and a fast point differently, so later stages compare with the last
      // leader.
      const bool has_leader = stage > 0 && !results.fault(heat.members.at(1));
      const std::uint32_t reference = has_leader ? results.run_in(heat, heat.members[1])->position : series.variants[0];
      const Ratios ratios = paired_ratios(table.of(run.position), table.of(reference));
      rank.ratio = paired_ratios(table.of(run.position), table.of(series.variants[0])).median;
      rank.relative_time = ratios.median;
      rank.best_relative_time = ratios.minimum;
      rank.score += series.rounds * std::log(ratios.median);
    }
    found.push_back(rank);
  }
  std::ranges::stable_sort(found, {}, [](const Rank& one) {
    return std::pair(-static_cast<std::int64_t>(one.run.heat->repeat), one.score);
  });
  return found;
}

std::vector<CaseHeat> first_stage(const CaseResults& results) {
  const Case& planned = results.planned();
  CaseHeat shared{.purpose = Purpose::qualifier, .until = planned.until, .rounds = kFirstRounds};
  if (results.build(results.baseline()).executable) shared.members = {results.baseline()};
  std::vector<std::uint32_t> points;
  std::vector<CaseHeat> alone;
  for (const std::uint32_t i : distinct_points(results)) {
    const auto& heats = results.heats(i);
    const auto had_baseline = [&](const CaseHeat* heat) { return heat->members[0] == results.baseline(); };
    const bool lost_baseline = results.has_other_baseline() && planned.until == Stage::time && !results.fault(i) &&
                               std::ranges::none_of(heats, had_baseline);
    if (heats.empty() || lost_baseline) {
      points.push_back(i);
      continue;
    }
    // One point may have been too much for the worker.
    if (heats.size() == 1 && heats[0]->failure && heats[0]->members.size() > shared.members.size() + 1)
      alone.emplace_back(shared).members.push_back(i);
  }
  std::ranges::move(split_into_heats(points, shared), std::back_inserter(alone));
  return alone;
}

std::vector<CaseHeat> next_stage(const CaseResults& results) {
  std::vector<CaseHeat> heats;
  for (std::uint32_t race = 0; race < results.races(); ++race)
    std::ranges::move(next_stage_of(results, race), std::back_inserter(heats));
  return heats;
}

std::vector<std::uint32_t> tied_in_final(const CaseResults& results, std::uint32_t winner, std::uint32_t race) {
  const auto& heats = results.record().heats;
  const auto final = std::ranges::find_if(
      heats, [&](const CaseHeat& heat) { return heat.purpose == Purpose::final && heat.race == race; });
  const auto best = final != heats.end() ? results.run_in(*final, winner) : std::nullopt;
  if (!best || !best->is_timed()) return {};
  const Series& series = best->heat_evidence().series[0];
  const RoundTable table(series, series.rounds);
  const Timing timing = results.job_of(*final).timing;
  std::vector<std::uint32_t> tied;
  for (const std::uint32_t member : std::span(final->members).subspan(1)) {
    if (member == winner || results.fault(member) || shortcut_of(results, member)) continue;
    const auto times = table.of(results.run_in(*final, member)->position);
    if (compare(times, table.of(best->position), table.noise_floor(timing), timing).verdict != Verdict::slower)
      tied.push_back(member);
  }
  return tied;
}

}  // namespace ksweep
