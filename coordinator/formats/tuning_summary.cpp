#include <algorithm>

#include "common/base/text.h"
#include "coordinator/formats/phrases.h"
#include "coordinator/formats/summary.h"
#include "coordinator/formats/table.h"
#include "coordinator/inventory/space.h"

namespace ksweep {
namespace {

std::string tuning_outcome(const TuningRow& row) {
  if (row.method == TuningMethod::kept)
    return row.best.empty() ? "the earlier report's best no longer holds" : "kept from the earlier report";
  if (!row.verdict) return "";
  std::string verdict(row.verdict == Verdict::identical ? "the baseline is best" : name_of(*row.verdict));
  if (!row.baseline.empty())
    verdict = row.verdict == Verdict::identical
                  ? "the baseline did not build"
                  : fmt::format("{} against {}, as the baseline did not build", verdict, row.baseline);
  if (row.ties.empty()) return verdict;
  return fmt::format("{}; tied with {}", verdict,
                     row.ties.size() == 1 ? row.ties[0] : counted(row.ties.size(), "other"));
}

std::string autotuner_of(const TuningRow& row) {
  return row.autotuner.empty() || row.tuned_variant == "default" ? row.autotuner
                                                                 : row.tuned_variant + '/' + row.autotuner;
}

std::string best_of(const TuningRow& row) {
  if (!row.best.empty()) return point_name(row.best);
  return row.measured == 0 && !row.autotuner.empty() ? "none was timed" : "none";
}

// An autotuner's configs were written to be launched, unlike the points of a space. Those are listed if none fits.
std::string summarize_unfit_configs(const Report& report) {
  Table table({"kernel", "scenario", "target", "config", "reason"});
  bool has_any = false;
  for (const TuningRow& row : report.tuning) {
    if (row.autotuner.empty() &&
        std::ranges::count(row.points, PointOutcome::unfit, &PointRow::outcome) < std::ssize(row.points))
      continue;
    for (const PointRow& point : row.points) {
      if (point.outcome != PointOutcome::unfit) continue;
      has_any = true;
      table.add({row.kernel, row.scenario, row.target, point.name, point.reason});
    }
  }
  return has_any ? fmt::format("Configs that do not fit\n{}\n", table.text(kElsewhere)) : "";
}

}  // namespace

std::string summarize_tuning(const Report& report) {
  if (report.tuning.empty()) return "";
  Table table({"kernel", "scenario", "target", "autotuner?", ">tried", ">unfit?", ">failed?", "best", ">ratio?",
               "interval?", "verdict?"});
  Table models({"kernel", "scenario", "target", ">rank correlation", "its choice", ">time / best", ">rank of best"});
  bool has_model = false;
  for (const TuningRow& row : report.tuning) {
    const auto unfit = std::ranges::count(row.points, PointOutcome::unfit, &PointRow::outcome);
    const bool was_replayed = row.verdict && row.verdict != Verdict::identical;
    const auto failed =
        row.autotuner.empty() ? 0 : std::ranges::count(row.points, PointOutcome::failed, &PointRow::outcome);
    table.add({row.kernel, row.scenario, row.target, autotuner_of(row),
               fmt::format("{} of {}", row.tried, row.candidates), unfit > 0 ? std::to_string(unfit) : "",
               failed > 0 ? std::to_string(failed) : "", best_of(row), was_replayed ? format_number(row.ratio, 3) : "",
               was_replayed ? format_interval(row.interval) : "", tuning_outcome(row)});
    if (!row.cost_model) continue;
    has_model = true;
    const auto& [correlation, choice, choice_over_best, rank_of_best] = *row.cost_model;
    models.add({row.kernel, row.scenario, row.target, format_number(correlation, 2), choice,
                format_number(choice_over_best, 2), rank_of_best ? std::to_string(*rank_of_best) : ""});
  }
  const bool has_ratios = std::ranges::any_of(report.tuning, [](const TuningRow& row) { return row.measured > 0; });
  return fmt::format("Tuning{}\n{}\n", has_ratios ? ", with the best's ratio to the baseline in fresh rounds" : "",
                     table.text(kElsewhere)) +
         summarize_unfit_configs(report) +
         (has_model ? fmt::format("The cost model against the race\n{}\n", models.text(kElsewhere)) : "");
}

}  // namespace ksweep
