#include "coordinator/strategy/gate.h"

#include <algorithm>

#include "common/base/error.h"

namespace ksweep {
namespace {

constexpr std::uint32_t kMostChecks = 4;

std::vector<const CaseHeat*> regression_checks_of(const CaseResults& results, std::uint32_t variant) {
  std::vector<const CaseHeat*> checks;
  for (const CaseHeat* heat : results.heats(variant)) {
    if (heat->purpose != Purpose::regression_check) continue;
    if (heat->repeat != checks.size())
      throw Error("a regression check of `{}` is missing", results.variant(variant).name);
    checks.push_back(heat);
  }
  return checks;
}

// An object that is slower on new inputs is slower, however fast its batches are.
Comparison compare_with_previous(const Series& series, const RoundTable& table, const Timing& timing) {
  Comparison comparison = compare_with_baseline(series, table, 1, timing);
  const auto& found = comparison.new_inputs;
  if (found && found->shortcut != Shortcut::none && found->is_slower) comparison.verdict = Verdict::slower;
  return comparison;
}

RegressionVerdict verdict_of_one(const CaseHeat* regression_check, std::size_t mode, const Timing& timing) {
  const Series& series = regression_check->result.value().evidence.series.at(mode);
  const RoundTable table(series, series.rounds);
  return {regression_check, &series, compare_with_previous(series, table, timing), table.noise_floor(timing),
          regression_check->repeat + 1};
}

// One wrong answer sends a bisection to the wrong commit, and a heat's processes can be a few percent luckier than
// another's. So the heats vote, until those that are slower or those that are not lead by enough.
RegressionVerdict verdict_by_vote(const std::vector<const CaseHeat*>& checks, std::size_t mode, const Timing& timing) {
  constexpr int kLead = 3;
  constexpr std::uint32_t kMostVotes = 12;
  RegressionVerdict found;
  int lead = 0;
  for (const CaseHeat* regression_check : checks) {
    found = verdict_of_one(regression_check, mode, timing);
    const auto& [ratios, interval, verdict, reason, new_inputs] = found.comparison;
    const bool has_shortcut = new_inputs && new_inputs->shortcut != Shortcut::none;
    const bool is_not_slower = interval && interval->high <= 1 + timing.min_effect && !has_shortcut;
    lead += verdict == Verdict::slower ? 1 : is_not_slower ? -1 : 0;
    if (std::abs(lead) == kLead) return found;
  }
  found.is_open = found.checks < kMostVotes;
  found.comparison.verdict = Verdict::unsure;
  found.comparison.interval.reset();
  found.comparison.reason = fmt::format("{} heats did not agree on whether it is slower", found.checks);
  return found;
}

RegressionVerdict verdict_of(const std::vector<const CaseHeat*>& checks, std::size_t mode, const Timing& timing) {
  RegressionVerdict found;
  int slower = 0;
  for (const CaseHeat* regression_check : checks) {
    found = verdict_of_one(regression_check, mode, timing);
    const auto& [ratios, interval, verdict, reason, new_inputs] = found.comparison;
    if (verdict == Verdict::slower && ++slower == 2) return found;
    const double ratio = new_inputs && new_inputs->shortcut != Shortcut::none ? new_inputs->ratio : ratios.median;
    const bool is_suspect =
        verdict == Verdict::slower || (verdict == Verdict::unsure && interval && ratio > 1 + timing.min_effect);
    found.is_open = is_suspect && found.checks < kMostChecks;
    if (!found.is_open) break;
  }
  if (found.comparison.verdict == Verdict::slower) {
    found.comparison.verdict = Verdict::unsure;
    found.comparison.reason = fmt::format("not confirmed: it was slower in only one heat of {}", found.checks);
  }
  return found;
}

}  // namespace

std::string why_not_comparable(const CaseResults& results, std::uint32_t variant) {
  for (const CaseHeat* heat : results.heats(variant)) {
    if (!is_void(*heat)) continue;
    const Failure& failure = *heat->result->evidence.variants[0].failure;
    return fmt::format("the previous object fails today, as {}: {}", name_of(failure.status), failure.reason);
  }
  return results.variant(variant).previous.value().obstacle;
}

Change change_of(const CaseResults& results, std::uint32_t variant) {
  const auto& previous = results.variant(variant).previous;
  if (!previous || !previous->executable || !results.build(variant).executable) return Change::new_;
  if (results.is_unchanged(variant)) return Change::identical;
  return why_not_comparable(results, variant).empty() ? Change::changed : Change::not_comparable;
}

std::vector<RegressionVerdict> regression_verdicts(const CaseResults& results, std::uint32_t variant) {
  const Case& planned = results.planned();
  std::vector<const CaseHeat*> checks = regression_checks_of(results, variant);
  const auto is_timed = [](const CaseHeat* regression_check) {
    return regression_check->result && !is_void(*regression_check) && RunInHeat{regression_check, 1}.is_timed();
  };
  std::vector<RegressionVerdict> found;
  if (checks.empty() || !std::ranges::all_of(checks, is_timed)) return found;
  for (std::size_t mode = 0; mode < planned.timing.modes.size(); ++mode)
    found.push_back((planned.is_bisecting ? verdict_by_vote : verdict_of)(checks, mode, planned.timing));
  return found;
}

std::vector<CaseHeat> due_regression_checks(const CaseResults& results) {
  const Case& planned = results.planned();
  std::vector<CaseHeat> due;
  // Untimed, `previous` is of use only as the reference.
  if (planned.until != Stage::time && planned.reference_program) return due;
  for (std::uint32_t i = 0; i < results.size(); ++i) {
    if (change_of(results, i) != Change::changed || (i >= results.declared() && results.fault(i))) continue;
    const auto done = static_cast<std::uint32_t>(regression_checks_of(results, i).size());
    if (done == 0 || std::ranges::any_of(regression_verdicts(results, i), &RegressionVerdict::is_open))
      due.push_back({.purpose = Purpose::regression_check, .members = {i}, .until = planned.until, .repeat = done});
  }
  return due;
}

}  // namespace ksweep
