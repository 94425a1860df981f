#include "coordinator/strategy/next_work.h"

#include "coordinator/inventory/space.h"
#include "coordinator/strategy/gate.h"
#include "coordinator/strategy/race.h"

namespace ksweep {
namespace {

// The share of a sweep's time after which the leader is replayed, whatever stage the race is in.
constexpr double kRacingEnds = 0.85;
constexpr std::uint32_t kMostReplays = 3;

// Under a gate, only those that neither a regression check nor the earlier report has settled.
CaseHeat main_heat_for(const CaseResults& results, const std::vector<std::uint32_t>& leaders) {
  const Case& planned = results.planned();
  const auto is_settled = [&](std::uint32_t i) {
    const auto& heats = results.heats(i);
    const bool was_checked =
        !heats.empty() && heats.back()->purpose == Purpose::regression_check && !is_void(*heats.back());
    return !results.build(i).executable || results.is_carried(i) || (was_checked && !planned.same_bits);
  };
  CaseHeat heat{.until = leaders.empty() ? Stage::validate : Stage::time};
  bool has_work = !leaders.empty();
  for (std::uint32_t i = 0; i < results.declared(); ++i) {
    if (is_settled(i)) continue;
    has_work = true;
    if (change_of(results, i) > Change::changed) heat.until = planned.until;
  }
  // Beside an oracle, the others' errors are compared with the baseline's.
  const bool needs_baseline = heat.until == Stage::time || planned.reference != ReferenceKind::check;
  for (std::uint32_t i = 0; has_work && i < results.declared(); ++i) {
    const bool is_needed = !is_settled(i) || planned.same_bits || (i == planned.baseline && needs_baseline);
    if (is_needed && results.build(i).executable) heat.members.push_back(i);
  }
  if (results.has_other_baseline()) {
    heat.members.insert(heat.members.begin(), results.baseline());
    heat.until = planned.until;
  }
  heat.members.insert(heat.members.end(), leaders.begin(), leaders.end());
  return heat;
}

std::vector<CaseHeat> due_main_heat(const CaseResults& results) {
  const CaseHeat* last = main_heat(results);
  std::vector<std::uint32_t> leaders;
  bool has_new_leader = false;
  for (std::uint32_t race = 0; race < results.races() && !results.fault(results.baseline()); ++race) {
    const std::vector<Rank> ranked = ranks(results, race);
    if (ranked.empty()) continue;
    leaders.push_back(ranked[0].variant);
    has_new_leader |= !winner_of(results, race);
  }
  // A winner that fails its replay gives way to the next.
  if (last != nullptr && (!has_new_leader || last->repeat + 1 == kMostReplays)) return {};
  CaseHeat heat = main_heat_for(results, leaders);
  heat.repeat = last != nullptr ? last->repeat + 1 : 0;
  return heat.members.empty() ? std::vector<CaseHeat>() : std::vector{std::move(heat)};
}

}  // namespace

const CaseHeat* main_heat(const CaseResults& results) {
  const std::vector<CaseHeat>& heats = results.record().heats;
  return !heats.empty() && heats.back().purpose == Purpose::main ? &heats.back() : nullptr;
}

std::optional<std::uint32_t> winner_of(const CaseResults& results, std::uint32_t race) {
  const CaseHeat* last = main_heat(results);
  const std::vector<Rank> ranked = ranks(results, race);
  if (last == nullptr || ranked.empty()) return std::nullopt;
  const auto replayed = std::span(last->members).last(std::min<std::size_t>(results.races(), last->members.size()));
  return std::ranges::count(replayed, ranked[0].variant) > 0 ? std::optional(ranked[0].variant) : std::nullopt;
}

std::vector<std::uint32_t> results_without_stages(const CaseResults& results) {
  const Case& planned = results.planned();
  std::set<std::uint32_t> wanted;
  for (std::uint32_t race = 0; race < results.races(); ++race) {
    if (const auto winner = winner_of(results, race)) wanted.insert(results.first_identical(*winner));
  }
  // A gate that does not search again has the earlier points among its variants.
  std::set<std::string> losers;
  for (const std::uint64_t number :
       planned.tuning&& planned.tuning->is_kept ? planned.tuning->points : std::vector<std::uint64_t>()) {
    if (!is_same_point(values_of(planned.tuning->axes, number), planned.tuning->best))
      losers.insert(point_name(planned.tuning->axes, number));
  }
  for (std::uint32_t i = 0; i < results.declared(); ++i) {
    if (!losers.contains(results.variant(i).name)) wanted.insert(results.first_identical(i));
  }
  std::vector<std::uint32_t> without;
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    if (planned.omits_stages || !wanted.contains(results.first_identical(i))) without.push_back(i);
  }
  return without;
}

NextWork next_work(const CaseResults& results, const TimeBudget& budget) {
  const Case& planned = results.planned();
  const std::vector<CaseHeat>& heats = results.record().heats;
  const bool runs = planned.until != Stage::compile;
  const auto is_racing = [](const CaseHeat& last) {
    return last.purpose == Purpose::qualifier || last.purpose == Purpose::final;
  };
  if (results.races() > 0 && (heats.empty() || is_racing(heats.back()))) {
    if (heats.empty() || heats.back().repeat == 0) {
      if (auto first = runs ? first_stage(results) : std::vector<CaseHeat>(); !first.empty())
        return {{}, std::move(first)};
      if (auto points = planned.tuning ? next_points(results, budget) : std::vector<Point>(); !points.empty())
        return {std::move(points)};
    }
    if (budget.spent.value_or(0) < kRacingEnds) {
      if (auto next = next_stage(results); !next.empty()) return {{}, std::move(next)};
    }
  }
  if (!runs) return {};
  if (planned.is_gated && main_heat(results) == nullptr) {
    if (auto checks = due_regression_checks(results); !checks.empty()) return {{}, std::move(checks)};
  }
  return {{}, due_main_heat(results)};
}

}  // namespace ksweep
