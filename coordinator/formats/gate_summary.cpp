#include <fmt/core.h>

#include <map>

#include "common/base/text.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/summary.h"
#include "coordinator/formats/table.h"

namespace ksweep {
namespace {

// Confirmed regressions come first, and then the largest slowdowns.
std::string changed_objects(const Report& report) {
  std::multimap<std::pair<bool, double>, const ComparisonRow*> rows;
  for (const ComparisonRow& row : report.comparisons) {
    if (row.is_to_previous() && row.verdict != Verdict::identical)
      rows.emplace(std::pair(!row.is_regression(), -row.median), &row);
  }
  if (rows.empty()) return "";
  Table table({"model", "kernel", "scenario", "variant", "target", "mode", ">heats", ">ratio", "interval", "verdict"});
  for (const auto& [order, row] : rows) {
    std::vector<std::string> cells = {row->model,
                                      row->kernel,
                                      row->scenario,
                                      row->candidate,
                                      row->target,
                                      std::string(name_of(row->mode)),
                                      std::to_string(row->heats.value_or(0))};
    append_comparison(cells, *row);
    table.add(std::move(cells));
  }
  return fmt::format("Changed objects, timed beside their previous ones\n{}\n", table.text(kElsewhere));
}

// Lists the results for which `words_for` has words.
std::string gated_results(const Report& report, std::string_view title, const std::string& heading,
                          std::string (*words_for)(const ResultRow&)) {
  Table table({"model", "result", heading});
  bool has_any = false;
  for (const ResultRow& row : report.results) {
    std::string words = row.against ? words_for(row) : "";
    if (words.empty()) continue;
    has_any = true;
    table.add({row.model, name_of_result(row, row.variant), std::move(words)});
  }
  return has_any ? fmt::format("{}\n{}\n", title, table.text(kElsewhere)) : "";
}

std::string describe_new_failure(const ResultRow& row) {
  if (!row.against->new_failure) return "";
  const auto& previous = row.against->previous;
  return fmt::format("{} -> {}", previous ? name_of(previous->status) : "absent", name_of(row.status));
}

}  // namespace

std::string summarize_gate(const Report& report) {
  std::string out = changed_objects(report);
  if (!report.against) return out;
  const GateCounts& counts = *report.against;
  out += gated_results(report, "Not comparable", "why", [](const ResultRow& row) { return row.against->reason; });
  out += gated_results(report, "New failures", "status", describe_new_failure);
  if (counts.identical + counts.changed + counts.not_comparable + counts.new_failures == 0)
    out += "Warning: the earlier report has no built kernel in common with this sweep. Is it the right one?\n";
  return out +
         fmt::format("Gate {}: {}, {}; {} identical, {} changed, {} not comparable, {} with nothing to compare{}\n",
                     report.has_passed() ? "passed" : "FAILED", counted(counts.regressions, "regression"),
                     counted(counts.new_failures, "new failure"), counts.identical, counts.changed,
                     counts.not_comparable, counts.added, describe_unchecked(report));
}

}  // namespace ksweep
