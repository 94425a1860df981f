#include "coordinator/results/excerpt.h"

#include <fmt/core.h>

namespace ksweep {

void Excerpt::add(const CaseRows& rows) {
  if (kept_.results.size() >= most_results_) {
    const auto is_notable = [](const ResultRow& row) { return row.has_failed() || !row.disagreements.empty(); };
    if (kept_.results.size() / 2 >= most_results_ ||
        (std::ranges::none_of(rows.results, is_notable) &&
         std::ranges::none_of(rows.comparisons, &ComparisonRow::is_regression)))
      return;
  }
  std::ranges::copy(rows.results, std::back_inserter(kept_.results));
  std::ranges::copy(rows.comparisons, std::back_inserter(kept_.comparisons));
  std::ranges::copy(rows.tuning, std::back_inserter(kept_.tuning));
}

void Excerpt::finish(const Report& head) {
  report_ = head;
  report_.results = std::move(kept_.results);
  report_.comparisons = std::move(kept_.comparisons);
  report_.tuning = std::move(kept_.tuning);
}

std::string describe_omissions(const Report& excerpt) {
  if (excerpt.results.size() == excerpt.counts.results) return "";
  return fmt::format(
      "The lists cover {} of the {} results: the first, and then failures, regressions and disagreements.\n",
      excerpt.results.size(), excerpt.counts.results);
}

}  // namespace ksweep
