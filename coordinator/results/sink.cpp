#include "coordinator/results/sink.h"

#include <map>
#include <utility>

namespace ksweep {

std::vector<CaseRows> take_cases(Report& report) {
  std::vector<CaseRows> cases;
  std::map<CaseName, std::size_t> positions;
  const auto rows_for = [&](const CaseName& name) -> CaseRows& {
    const auto [position, is_new] = positions.try_emplace(name, cases.size());
    return is_new ? cases.emplace_back() : cases[position->second];
  };
  for (ResultRow& row : std::exchange(report.results, {})) rows_for(row).results.push_back(std::move(row));
  for (ComparisonRow& row : std::exchange(report.comparisons, {})) rows_for(row).comparisons.push_back(std::move(row));
  for (TuningRow& row : std::exchange(report.tuning, {})) rows_for(row).tuning.push_back(std::move(row));
  return cases;
}

}  // namespace ksweep
