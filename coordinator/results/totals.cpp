#include "coordinator/results/totals.h"

#include "common/base/key.h"
#include "common/codec/keys.h"

namespace ksweep {

void Totals::add(const CaseRows& rows) {
  for (const ResultRow& row : rows.results) {
    ++counts_.results;
    counts_.failed += row.ok ? 0 : 1;
    *counts_.unchecked += row.is_unchecked() ? 1 : 0;
    if (!row.against) continue;
    switch (row.against->change) {
      case Change::identical: ++against_.identical; break;
      case Change::changed: ++against_.changed; break;
      case Change::not_comparable: ++against_.not_comparable; break;
      case Change::new_: ++against_.added; break;
    }
    against_.new_failures += row.against->new_failure ? 1 : 0;
  }
  for (const ComparisonRow& row : rows.comparisons) add_comparison(row);
}

void Totals::add_comparison(const ComparisonRow& row) {
  std::string key;
  append_all(key, row.model, row.target, row.device, row.mode, row.candidate, row.baseline);
  const auto [position, is_new] = positions_.try_emplace(std::move(key), candidates_.size());
  if (is_new) candidates_.push_back({{row.model, row.target, row.device, row.mode, row.candidate, row.baseline}});
  CandidateTotals& candidate = candidates_[position->second];
  const auto figure = [&](double of_batches) { return row.has_shortcut() ? row.new_inputs->ratio : of_batches; };
  candidate.tally.add({.median = figure(row.median), .minimum = figure(row.minimum), .maximum = figure(row.maximum)});
  ++candidate.verdicts[row.verdict];
  against_.regressions += row.is_regression() ? 1 : 0;
}

std::vector<CandidateRow> Totals::candidates() const {
  std::vector<CandidateRow> rows;
  for (const auto& [names, tally, verdicts] : candidates_) {
    CandidateRow& row = rows.emplace_back(names);
    row.cases = tally.medians.size();
    row.better_medians = tally.better_medians;
    row.all_rounds_better = tally.all_rounds_better;
    row.all_rounds_worse = tally.all_rounds_worse;
    row.geometric_mean = geometric_mean(tally.medians);
    for (const auto& [verdict, count] : verdicts) row.verdicts.push_back({verdict, count});
  }
  return rows;
}

}  // namespace ksweep
