#include "coordinator/course/race.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "common/statistics.h"

namespace ksweep {
namespace {

constexpr std::size_t kInHeat = 15;
constexpr std::size_t kInFinal = 7;
constexpr std::uint32_t kFirstRounds = 4;
constexpr std::uint32_t kMostRounds = 16;
constexpr std::uint32_t kFinalRounds = 48;
constexpr std::uint32_t kFewestFinalRounds = 8;  // that give an interval at 99%
constexpr double kFirstMargin = 0.2;

bool is_race(const Bout& bout) { return bout.purpose == Purpose::qualifier || bout.purpose == Purpose::final; }

// The distinct launches of the points, but for the baseline's.
std::set<std::uint32_t> contenders(const Standing& standing) {
  std::set<std::uint32_t> found;
  for (std::uint32_t i = standing.declared(); i < standing.size(); ++i) {
    if (standing.build(i).descriptor) found.insert(standing.twin(i));
  }
  found.erase(standing.twin(standing.planned().baseline));
  return found;
}

// Heats of even size, each with the company first.
std::vector<Bout> deal(const std::vector<std::uint32_t>& field, const Bout& company) {
  std::vector<Bout> bouts((field.size() + kInHeat - 1) / kInHeat, company);
  for (std::size_t i = 0; i < field.size(); ++i) bouts[i % bouts.size()].members.push_back(field[i]);
  return bouts;
}

// Fewer than wanted where they would take longer than the case's own rounds may.
std::uint32_t rounds_within_cap(const Standing& standing, const Placing& leader, std::size_t entrants,
                                std::uint32_t fewest, std::uint32_t wanted) {
  const Series& series = leader.run.heat().series.at(0);
  const Visit& visit = *std::ranges::find(series.visits, leader.run.entrant, &Visit::entrant);
  const double visit_seconds = median(visit.samples_us) * static_cast<double>(visit.calls * series.samples) / 1e6 +
                               standing.planned().timing.warmup_ms / 1e3;
  const double round_seconds = visit_seconds * (static_cast<double>(entrants) + 2 / leader.ratio);
  const double affordable = standing.planned().timing.max_seconds / round_seconds;
  return std::max(fewest, affordable < wanted ? static_cast<std::uint32_t>(affordable) / 2 * 2 : wanted);
}

// A shortcut that the baseline has too shows only beside a third kernel that lacks it.
bool shares_baselines_shortcut(const Series& series, std::uint32_t entrant, double min_effect) {
  const auto shows = [&](const Series& in, std::uint32_t compared, Shortcut shortcut) {
    const auto found = on_new_inputs(in, compared, min_effect);
    return found && found->shortcut == shortcut;
  };
  return std::ranges::any_of(series.entrants, [&](std::uint32_t third) {
    return shows(series, third, Shortcut::baseline) &&
           shows({.entrants = {third, entrant}, .new_inputs = series.new_inputs}, entrant, Shortcut::candidate);
  });
}

}  // namespace

std::optional<OnNewInputs> shortcut_of(const Standing& standing, std::uint32_t variant) {
  for (const Bout* bout : standing.bouts(variant)) {
    const auto run = bout->purpose != Purpose::duel ? standing.run_in(*bout, variant) : std::nullopt;
    if (!run) continue;
    for (const Series& series : run->heat().series) {
      const double min_effect = standing.planned().timing.min_effect;
      const auto found = on_new_inputs(series, run->entrant, min_effect);
      if (!found) continue;
      if (found->shortcut == Shortcut::candidate || shares_baselines_shortcut(series, run->entrant, min_effect))
        return found;
    }
  }
  return std::nullopt;
}

std::vector<Placing> placings(const Standing& standing) {
  std::vector<Placing> found;
  std::map<const Bout*, RoundTable> tables;
  for (const std::uint32_t i : contenders(standing)) {
    if (standing.fault(i) || shortcut_of(standing, i)) continue;
    std::map<std::uint32_t, Run> stages;
    for (const Bout* bout : standing.bouts(i)) {
      const auto run = is_race(*bout) ? standing.run_in(*bout, i) : std::nullopt;
      if (run && run->is_timed() && run->heat().series[0].has_baseline) stages.insert_or_assign(bout->repeat, *run);
    }
    if (stages.empty()) continue;
    if (stages.size() > 1) stages.erase(0);
    Placing placing{i, stages.rbegin()->second};
    for (const auto& [stage, run] : stages) {
      const Bout& bout = *run.bout;
      const Series& series = run.heat().series[0];
      const RoundTable& table = tables.try_emplace(&bout, series, series.rounds).first->second;
      // A slow baseline feels a host's moods otherwise than a fast point does, so later stages go by the last leader.
      const bool has_pacer = stage > 0 && !standing.fault(bout.members.at(1));
      const std::uint32_t yardstick = has_pacer ? standing.run_in(bout, bout.members[1])->entrant : series.entrants[0];
      const Ratios paces = paired_ratios(table.of(run.entrant), table.of(yardstick));
      placing.ratio = paired_ratios(table.of(run.entrant), table.of(series.entrants[0])).median;
      placing.pace = paces.median;
      placing.best_pace = paces.minimum;
      placing.lag += series.rounds * std::log(paces.median);
    }
    found.push_back(placing);
  }
  std::ranges::stable_sort(found, {}, [](const Placing& one) {
    return std::pair(-static_cast<std::int64_t>(one.run.bout->repeat), one.lag);
  });
  return found;
}

std::vector<Bout> first_stage(const Standing& standing) {
  const Case& planned = standing.planned();
  Bout company{.purpose = Purpose::qualifier, .until = planned.until, .rounds = kFirstRounds};
  if (standing.build(planned.baseline).descriptor) company.members = {planned.baseline};
  std::vector<std::uint32_t> field;
  std::vector<Bout> alone;
  for (const std::uint32_t i : contenders(standing)) {
    const auto& bouts = standing.bouts(i);
    if (bouts.empty()) field.push_back(i);
    // One point may have been too much for the worker.
    if (bouts.size() == 1 && bouts[0]->failure && bouts[0]->members.size() > company.members.size() + 1)
      alone.emplace_back(company).members.push_back(i);
  }
  std::ranges::move(deal(field, company), std::back_inserter(alone));
  return alone;
}

std::vector<Bout> next_stage(const Standing& standing) {
  const Case& planned = standing.planned();
  const std::vector<Bout>& bouts = standing.record().bouts;
  const std::vector<Placing> ranked = placings(standing);
  if (ranked.empty() || bouts.back().purpose != Purpose::qualifier || standing.fault(planned.baseline)) return {};
  const Placing& leader = ranked[0];
  const std::uint32_t stage = bouts.back().repeat;
  const double margin = std::max(planned.timing.min_effect, std::ldexp(kFirstMargin, -static_cast<int>(stage)));
  std::size_t starters = 0;
  std::vector<std::uint32_t> rivals;
  for (const Placing& placing : std::span(ranked).subspan(1)) {
    if (placing.run.bout->repeat != stage) break;
    ++starters;
    if (placing.best_pace <= leader.pace * (1 + margin)) rivals.push_back(placing.variant);
  }
  rivals.resize(std::min(rivals.size(), std::max(kInFinal - 1, starters / 2)));
  if (rivals.empty()) return {};
  const bool is_final = rivals.size() < kInFinal;
  const std::uint32_t rounds = rounds_within_cap(standing, leader, std::min(rivals.size(), kInHeat) + 1,
                                                 is_final ? kFewestFinalRounds : kFirstRounds,
                                                 is_final     ? kFinalRounds
                                                 : stage == 0 ? 2 * kFirstRounds
                                                              : kMostRounds);
  return deal(rivals, {is_final ? Purpose::final : Purpose::qualifier,
                       {planned.baseline, leader.variant},
                       Stage::time,
                       rounds,
                       stage + 1});
}

std::vector<std::uint32_t> tied_in_final(const Standing& standing, std::uint32_t winner) {
  const auto& bouts = standing.record().bouts;
  const auto final = std::ranges::find(bouts, Purpose::final, &Bout::purpose);
  const auto best = final != bouts.end() ? standing.run_in(*final, winner) : std::nullopt;
  if (!best || !best->is_timed()) return {};
  const Series& series = best->heat().series[0];
  const RoundTable table(series, series.rounds);
  const Timing timing = standing.heat_of(*final).timing;
  std::vector<std::uint32_t> tied;
  for (const std::uint32_t member : std::span(final->members).subspan(1)) {
    if (member == winner || standing.fault(member) || shortcut_of(standing, member)) continue;
    const auto times = table.of(standing.run_in(*final, member)->entrant);
    if (compare(times, table.of(best->entrant), table.noise_floor(timing), timing).verdict != Verdict::slower)
      tied.push_back(member);
  }
  return tied;
}

}  // namespace ksweep
