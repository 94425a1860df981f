// Compares variants with their executables in an earlier report. docs/gating.md explains the method.
#pragma once

#include "common/stats/statistics.h"
#include "coordinator/strategy/case_results.h"

namespace ksweep {

// `new`: that report has no object for it, or there is none now.
KSWEEP_ENUM(Change, identical, changed, not_comparable, new_)

Change change_of(const CaseResults& results, std::uint32_t variant);
// For `not_comparable`.
std::string why_not_comparable(const CaseResults& results, std::uint32_t variant);

// `before` is absent where there was no such result.
constexpr bool is_new_failure(std::optional<Status> before, Status now) {
  return now != Status::ok && (!before || before == Status::ok || (before == Status::not_run && now != before));
}

// What a variant's regression checks say in one mode. It is `slower` only if two of them are.
struct RegressionVerdict {
  const CaseHeat* heat = nullptr;  // that the figures are from
  const Series* series = nullptr;
  Comparison comparison;
  std::optional<double> noise_floor;
  std::uint32_t checks = 0;
  bool is_open = false;  // true if another check is due
};
std::vector<RegressionVerdict> regression_verdicts(const CaseResults& results, std::uint32_t variant);

std::vector<CaseHeat> due_regression_checks(const CaseResults& results);

}  // namespace ksweep
