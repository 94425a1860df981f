#include "coordinator/course/gate.h"

#include <algorithm>

#include "common/error.h"

namespace ksweep {
namespace {

constexpr std::uint32_t kMostDuels = 4;

std::vector<const Bout*> duels_of(const Standing& standing, std::uint32_t variant) {
  std::vector<const Bout*> duels;
  for (const Bout* bout : standing.bouts(variant)) {
    if (bout->purpose != Purpose::duel) continue;
    if (bout->repeat != duels.size()) throw Error("a duel of `{}` is missing", standing.variant(variant).name);
    duels.push_back(bout);
  }
  return duels;
}

// An object that is slower on new inputs is slower, however fast its batches are.
Comparison compare_in_duel(const Series& series, const RoundTable& table, const Timing& timing) {
  Comparison comparison = compare_with_baseline(series, table, 1, timing);
  const auto& found = comparison.new_inputs;
  if (found && found->shortcut != Shortcut::none && found->is_slower) comparison.verdict = Verdict::slower;
  return comparison;
}

Judgement judge(const std::vector<const Bout*>& duels, std::size_t mode, const Timing& timing) {
  Judgement found;
  int slower = 0;
  for (const Bout* duel : duels) {
    const Series& series = duel->ran.value().evidence.series.at(mode);
    const RoundTable table(series, series.rounds);
    const auto noise_floor = table.noise_floor(timing);
    found = {duel, &series, compare_in_duel(series, table, timing), noise_floor, found.duels + 1};
    const auto& [ratios, interval, verdict, reason, new_inputs] = found.comparison;
    if (verdict == Verdict::slower && ++slower == 2) return found;
    const double ratio = new_inputs && new_inputs->shortcut != Shortcut::none ? new_inputs->ratio : ratios.median;
    const bool is_suspect =
        verdict == Verdict::slower || (verdict == Verdict::unsure && interval && ratio > 1 + timing.min_effect);
    found.is_open = is_suspect && found.duels < kMostDuels;
    if (!found.is_open) break;
  }
  if (found.comparison.verdict == Verdict::slower) {
    found.comparison.verdict = Verdict::unsure;
    found.comparison.reason = fmt::format("not confirmed: it was slower in only one heat of {}", found.duels);
  }
  return found;
}

}  // namespace

std::string why_not_comparable(const Standing& standing, std::uint32_t variant) {
  for (const Bout* bout : standing.bouts(variant)) {
    if (!is_void(*bout)) continue;
    const Failure& failure = *bout->ran->evidence.entrants[0].failure;
    return fmt::format("the previous object fails today, as {}: {}", name_of(failure.status), failure.reason);
  }
  return standing.variant(variant).previous.value().obstacle;
}

Change change_of(const Standing& standing, std::uint32_t variant) {
  const auto& previous = standing.variant(variant).previous;
  if (!previous || !previous->descriptor || !standing.build(variant).descriptor) return Change::new_;
  if (standing.is_unchanged(variant)) return Change::identical;
  return why_not_comparable(standing, variant).empty() ? Change::changed : Change::not_comparable;
}

std::vector<Judgement> judgements(const Standing& standing, std::uint32_t variant) {
  const Case& planned = standing.planned();
  std::vector<const Bout*> duels = duels_of(standing, variant);
  const auto is_timed = [](const Bout* duel) { return duel->ran && !is_void(*duel) && Run{duel, 1}.is_timed(); };
  std::vector<Judgement> found;
  if (duels.empty() || !std::ranges::all_of(duels, is_timed)) return found;
  for (std::size_t mode = 0; mode < planned.timing.modes.size(); ++mode)
    found.push_back(judge(duels, mode, planned.timing));
  return found;
}

std::vector<Bout> due_duels(const Standing& standing) {
  const Case& planned = standing.planned();
  std::vector<Bout> due;
  // Untimed, `previous` is of use only as the reference.
  if (planned.until != Stage::time && planned.judge) return due;
  for (std::uint32_t i = 0; i < standing.size(); ++i) {
    if (change_of(standing, i) != Change::changed || (i >= standing.declared() && standing.fault(i))) continue;
    const auto fought = static_cast<std::uint32_t>(duels_of(standing, i).size());
    if (fought == 0 || std::ranges::any_of(judgements(standing, i), &Judgement::is_open))
      due.push_back({.purpose = Purpose::duel, .members = {i}, .until = planned.until, .repeat = fought});
  }
  return due;
}

}  // namespace ksweep
