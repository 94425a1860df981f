#include "coordinator/report/totals.h"

#include "coordinator/course/gate.h"
#include "coordinator/report/rows.h"

namespace ksweep {

void Totals::add(const CaseRows& rows) {
  for (const Json& row : rows.results) {
    ++results_;
    failed_ += is_ok(row) ? 0 : 1;
    unchecked_ += is_unchecked(row) ? 1 : 0;
    if (const auto against = row.find("against"); against != row.end()) {
      ++changes_[text(*against, "change")];
      new_failures_ += against->at("new_failure").get<bool>() ? 1 : 0;
    }
  }
  for (const Json& row : rows.comparisons) add_comparison(row);
}

void Totals::add_comparison(const Json& row) {
  constexpr std::array kNames = {"model", "target", "device", "mode", "candidate", "baseline"};
  const auto [position, is_new] = positions_.emplace(key_from(row, kNames), candidates_.size());
  if (is_new) candidates_.emplace_back().names = picked(row, kNames);
  Candidate& candidate = candidates_[position->second];
  const auto figure = [&](const char* key) -> double {
    return has_shortcut(row) ? row["new_inputs"].at("ratio") : row.at(key);
  };
  candidate.tally.add({.median = figure("median"), .minimum = figure("minimum"), .maximum = figure("maximum")});
  ++candidate.verdicts[from_json<Verdict>(row.at("verdict"))];
  regressions_ += is_regression(row) ? 1 : 0;
}

Json Totals::against(const Json& evidence_sha256) const {
  Json summary = {{"evidence_sha256", evidence_sha256}};
  for (const std::string_view change : names_in<Change>()) summary[std::string(change)] = 0;
  for (const auto& [change, count] : changes_) summary[change] = count;
  summary["new_failures"] = new_failures_;
  summary["regressions"] = regressions_;
  return summary;
}

Json Totals::candidates() const {
  Json rows = Json::array();
  for (const auto& [names, tally, verdicts] : candidates_) {
    Json& row = rows.emplace_back(names);
    row["cases"] = tally.medians.size();
    row["better_medians"] = tally.better_medians;
    row["all_rounds_better"] = tally.all_rounds_better;
    row["all_rounds_worse"] = tally.all_rounds_worse;
    row["geometric_mean"] = geometric_mean(tally.medians);
    for (const auto& [verdict, count] : verdicts) row["verdicts"][std::string(name_of(verdict))] = count;
  }
  return rows;
}

bool has_passed(const Json& head) {
  if (!head.contains("against"))
    return head.at("counts").at("failed") == 0 && head["counts"].value("regressions", 0) == 0;
  return head["against"].at("new_failures") == 0 && head["against"].at("regressions") == 0;
}

}  // namespace ksweep
