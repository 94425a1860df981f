#include "coordinator/course/course.h"

#include <algorithm>

#include "coordinator/course/gate.h"
#include "coordinator/course/race.h"

namespace ksweep {
namespace {

// The share of a sweep's time after which the leader is replayed, whatever stage the race is in.
constexpr double kRacingEnds = 0.85;
constexpr std::uint32_t kMostReplays = 3;

// Under a gate, only those that neither a duel nor the earlier report has settled.
Bout main_bout_for(const Standing& standing, std::optional<std::uint32_t> leader) {
  const Case& planned = standing.planned();
  const auto is_settled = [&](std::uint32_t i) {
    const auto& bouts = standing.bouts(i);
    const bool has_duelled = !bouts.empty() && bouts.back()->purpose == Purpose::duel && !is_void(*bouts.back());
    return !standing.build(i).descriptor || standing.is_carried(i) || (has_duelled && !planned.same_bits);
  };
  Bout bout{.until = leader ? Stage::time : Stage::validate};
  bool has_work = leader.has_value();
  for (std::uint32_t i = 0; i < standing.declared(); ++i) {
    if (is_settled(i)) continue;
    has_work = true;
    if (change_of(standing, i) > Change::changed) bout.until = planned.until;
  }
  // Beside an oracle, the baseline's error is the yardstick for the others'.
  const bool needs_baseline = bout.until == Stage::time || planned.reference != Reference::check;
  for (std::uint32_t i = 0; has_work && i < standing.declared(); ++i) {
    const bool is_needed = !is_settled(i) || planned.same_bits || (i == planned.baseline && needs_baseline);
    if (is_needed && standing.build(i).descriptor) bout.members.push_back(i);
  }
  if (leader) bout.members.push_back(*leader);
  return bout;
}

std::vector<Bout> due_main_bout(const Standing& standing) {
  const Bout* last = main_bout(standing);
  if (last != nullptr && (!standing.planned().is_tuned() || winner_of(standing))) return {};
  const std::vector<Placing> ranked = placings(standing);
  const bool can_replay = !ranked.empty() && !standing.fault(standing.planned().baseline);
  // A winner that fails its replay gives way to the next.
  if (last != nullptr && (!can_replay || last->repeat + 1 == kMostReplays)) return {};
  Bout bout = main_bout_for(standing, can_replay ? std::optional(ranked[0].variant) : std::nullopt);
  bout.repeat = last != nullptr ? last->repeat + 1 : 0;
  return bout.members.empty() ? std::vector<Bout>() : std::vector{std::move(bout)};
}

}  // namespace

const Bout* main_bout(const Standing& standing) {
  const std::vector<Bout>& bouts = standing.record().bouts;
  return !bouts.empty() && bouts.back().purpose == Purpose::main ? &bouts.back() : nullptr;
}

std::optional<std::uint32_t> winner_of(const Standing& standing) {
  const Bout* last = main_bout(standing);
  const std::vector<Placing> ranked = placings(standing);
  if (last == nullptr || ranked.empty() || last->members.back() != ranked[0].variant) return std::nullopt;
  return ranked[0].variant;
}

Step next_step(const Standing& standing, const Allowance& allowance) {
  const Case& planned = standing.planned();
  const std::vector<Bout>& bouts = standing.record().bouts;
  const bool runs = planned.until != Stage::compile;
  if (planned.is_tuned() && (bouts.empty() || bouts.back().purpose == Purpose::qualifier)) {
    if (bouts.empty() || bouts.back().repeat == 0) {
      if (auto first = runs ? first_stage(standing) : std::vector<Bout>(); !first.empty())
        return {{}, std::move(first)};
      if (auto points = next_points(standing, allowance); !points.empty()) return {std::move(points)};
    }
    if (allowance.spent.value_or(0) < kRacingEnds) {
      if (auto next = next_stage(standing); !next.empty()) return {{}, std::move(next)};
    }
  }
  if (!runs) return {};
  if (planned.is_gated && main_bout(standing) == nullptr) {
    if (auto duels = due_duels(standing); !duels.empty()) return {{}, std::move(duels)};
  }
  return {{}, due_main_bout(standing)};
}

}  // namespace ksweep
