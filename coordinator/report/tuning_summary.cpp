#include <algorithm>

#include "common/text.h"
#include "coordinator/report/rows.h"
#include "coordinator/report/summary.h"
#include "coordinator/report/table.h"

namespace ksweep {
namespace {

std::string outcome(const Json& row) {
  if (row.at("method") == "kept")
    return row.at("best").is_null() ? "the earlier report's best does not stand" : "kept from the earlier report";
  if (row.at("verdict").is_null()) return "";
  std::string verdict = row["verdict"] == "identical" ? "the baseline is best" : text(row, "verdict");
  const Json& ties = row.at("ties");
  if (ties.empty()) return verdict;
  return fmt::format("{}; tied with {}", verdict,
                     ties.size() == 1 ? ties[0].get<std::string>() : counted(ties.size(), "other"));
}

std::string best(const Json& row) {
  std::string params;
  for (const auto& [name, value] : row.at("best").items())
    params += fmt::format("{}{}={}", params.empty() ? "" : ",", name,
                          value.is_string() ? value.get<std::string>() : dump(value));
  return params.empty() ? "none" : params;
}

}  // namespace

std::string summarize_tuning(const Json& report) {
  if (report.at("tuning").empty()) return "";
  Table table({"kernel", "scenario", "target", ">tried", ">unfit?", "best", ">ratio?", "interval?", "verdict?"});
  Table models({"kernel", "scenario", "target", ">rank correlation", "its choice", ">time / best", ">rank of best"});
  bool has_model = false;
  for (const Json& row : report["tuning"]) {
    const auto figure = [](const Json& number, int digits) {
      return number.is_null() ? "" : fmt::format("{:.{}f}", number.get<double>(), digits);
    };
    const auto unfit =
        std::ranges::count_if(row.at("points"), [](const Json& point) { return point.at("outcome") == "unfit"; });
    const bool was_replayed = !row.at("verdict").is_null() && row["verdict"] != "identical";
    const Json& interval = row.at("interval");
    table.add(
        {text(row, "kernel"), text(row, "scenario"), text(row, "target"),
         fmt::format("{} of {}", dump(row.at("tried")), dump(row.at("candidates"))),
         unfit > 0 ? std::to_string(unfit) : "", best(row), was_replayed ? figure(row.at("ratio"), 3) : "",
         was_replayed && !interval.is_null() ? figure(interval.at(0), 3) + " to " + figure(interval.at(1), 3) : "",
         outcome(row)});
    const Json& model = row.at("cost_model");
    if (model.is_null()) continue;
    has_model = true;
    models.add({text(row, "kernel"), text(row, "scenario"), text(row, "target"),
                figure(model.at("rank_correlation"), 2), text(model, "choice"), figure(model.at("choice_over_best"), 2),
                figure(model.at("rank_of_best"), 0)});
  }
  return fmt::format("Tuning, with the best's ratio to the baseline in fresh rounds\n{}\n", table.text(kElsewhere)) +
         (has_model ? fmt::format("The cost model against the race\n{}\n", models.text(kElsewhere)) : "");
}

}  // namespace ksweep
