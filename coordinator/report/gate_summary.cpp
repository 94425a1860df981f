#include <algorithm>

#include "common/text.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/summary.h"
#include "coordinator/report/table.h"
#include "coordinator/report/totals.h"

namespace ksweep {
namespace {

// The largest slowdown first, and confirmed ones before all.
std::string changed_objects(const Json& report) {
  std::vector<const Json*> rows;
  for (const Json& row : report.at("comparisons")) {
    if (row.at("baseline") == "previous" && row.at("verdict") != "identical") rows.push_back(&row);
  }
  if (rows.empty()) return "";
  std::ranges::stable_sort(rows, {}, [](const Json* row) {
    return std::pair(row->at("verdict") != "slower", -row->at("median").get<double>());
  });
  Table table({"model", "kernel", "scenario", "variant", "target", "mode", ">heats", ">ratio", "interval", "verdict"});
  for (const Json* row : rows) {
    std::vector<std::string> cells;
    for (const char* key : {"model", "kernel", "scenario", "candidate", "target", "mode"})
      cells.push_back(text(*row, key));
    cells.push_back(dump(row->at("heats")));
    append_comparison(cells, *row);
    table.add(std::move(cells));
  }
  return fmt::format("Changed objects, timed beside their previous ones\n{}\n", table.text(kElsewhere));
}

template <class Describe>
std::string listed(const Json& report, std::string_view title, std::string_view heading, Describe describe) {
  Table table({"model", "result", std::string(heading)});
  bool has_any = false;
  for (const Json& row : report.at("results")) {
    std::string words = describe(row, row.at("against"));
    if (words.empty()) continue;
    has_any = true;
    table.add({text(row, "model"), name_of_result(row), std::move(words)});
  }
  return has_any ? fmt::format("{}\n{}\n", title, table.text(kElsewhere)) : "";
}

}  // namespace

std::string summarize_gate(const Json& report) {
  if (!report.contains("against")) return changed_objects(report);
  const auto count = [&](const char* key) { return report["against"].at(key).get<std::size_t>(); };
  const auto obstacle = [](const Json& /*row*/, const Json& against) {
    return against.at("reason").is_null() ? "" : text(against, "reason");
  };
  const auto new_failure = [](const Json& row, const Json& against) -> std::string {
    if (against.at("new_failure") == false) return "";
    const Json& previous = against.at("previous");
    return fmt::format("{} -> {}", previous.is_null() ? "absent" : text(previous, "status"), text(row, "status"));
  };
  const bool has_match = count("identical") + count("changed") + count("not_comparable") > 0;
  return changed_objects(report) + listed(report, "Not comparable", "why", obstacle) +
         listed(report, "New failures", "status", new_failure) +
         (has_match
              ? ""
              : "Warning: the earlier report has no built kernel in common with this sweep. Is it the right one?\n") +
         fmt::format("Gate {}: {}, {}; {} identical, {} changed, {} not comparable, {} with nothing to compare{}\n",
                     has_passed(report) ? "passed" : "FAILED", counted(count("regressions"), "regression"),
                     counted(count("new_failures"), "new failure"), count("identical"), count("changed"),
                     count("not_comparable"), count("new"), describe_unchecked(report));
}

}  // namespace ksweep
