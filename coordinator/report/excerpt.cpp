#include "coordinator/report/excerpt.h"

#include <algorithm>

#include "coordinator/report/rows.h"

namespace ksweep {

void Excerpt::add(const CaseRows& rows) {
  if (kept_.results.size() >= most_results_) {
    const auto is_notable = [](const Json& row) { return has_failed(row) || row.contains("disagreements"); };
    if (kept_.results.size() / 2 >= most_results_ ||
        (std::ranges::none_of(rows.results, is_notable) && std::ranges::none_of(rows.comparisons, is_regression)))
      return;
  }
  for (const auto list : {&CaseRows::results, &CaseRows::comparisons, &CaseRows::tuning})
    std::ranges::copy(rows.*list, std::back_inserter(kept_.*list));
}

void Excerpt::finish(const Json& head) {
  report_ = head;
  report_["results"] = std::move(kept_.results);
  report_["comparisons"] = std::move(kept_.comparisons);
  report_["tuning"] = std::move(kept_.tuning);
}

std::string describe_omissions(const Json& excerpt) {
  const auto all = excerpt.at("counts").at("results").get<std::size_t>();
  const std::size_t kept = excerpt.at("results").size();
  if (kept == all) return "";
  return fmt::format(
      "The lists cover {} of the {} results: the first, and then failures, regressions and disagreements.\n", kept,
      all);
}

}  // namespace ksweep
