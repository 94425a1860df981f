#include "coordinator/results/bisection.h"

#include <fmt/core.h>

#include "common/base/text.h"

namespace ksweep {
namespace {

// A launch that does not fit has its objects, and would fail on the device. The interpreter finds the mistakes that a
// compiler would only when it launches.
bool has_failed_at_run_time(const ResultRow& row) {
  if (row.status == Status::launch_error && Target(row.target).is_interpreter()) return false;
  const auto is_built = [](const StepRow& step) { return !step.launch || step.launch->object; };
  return row.status != Status::not_run && row.status != Status::compile_error &&
         std::ranges::all_of(row.steps, is_built);
}

}  // namespace

void Bisection::raise_to(CommitVerdict verdict, std::string_view reason) {
  if (verdict <= verdict_) return;
  verdict_ = verdict;
  reason_ = one_line(reason);
}

void Bisection::add(const CaseRows& rows) {
  for (const ResultRow& row : rows.results) {
    missing_.erase({row.case_name(), row.variant});
    if (!row.against) continue;
    const std::string name = name_of_result(row, row.variant);
    const bool was_ok = row.against->previous && row.against->previous->status == Status::ok;
    has_compared_ |= was_ok && row.ok;
    has_new_result_ |= row.ok && !row.is_point && !row.against->previous;
    if (row.against->new_failure) {
      raise_to(has_failed_at_run_time(row) ? CommitVerdict::bad : CommitVerdict::skip,
               fmt::format("{} is {}: {}", name, name_of(row.status), row.reason));
    } else if (was_ok && row.against->change == Change::not_comparable &&
               (!row.timing.empty() || (row.run && row.is_unchecked()))) {
      raise_to(CommitVerdict::skip, fmt::format("{} cannot be compared: {}", name, row.against->reason));
    }
  }
  for (const ComparisonRow& row : rows.comparisons) {
    if (!row.is_to_previous()) continue;
    has_timed_ = true;
    const std::string name = name_of_result(row, row.candidate);
    const bool may_be_slower = !row.interval || row.interval->high > 1 + row.min_effect || row.has_shortcut();
    if (row.is_regression()) {
      raise_to(CommitVerdict::bad, fmt::format("{} takes {:.3f} times as long", name,
                                               row.has_shortcut() ? row.new_inputs->ratio : row.median));
    } else if (row.verdict == Verdict::unsure && may_be_slower) {
      raise_to(CommitVerdict::skip, fmt::format("{} stays unsure: {}", name, row.reason));
    }
  }
}

void Bisection::finish(const Report& head) {
  if (!head.sweep.cut_short.empty()) raise_to(CommitVerdict::skip, head.sweep.cut_short);
  if (!has_compared_) raise_to(CommitVerdict::skip, "no result is ok both here and in the good report");
  const GateCounts counts = head.against.value_or(GateCounts());
  for (const auto& [name, variant] : missing_) {
    if (has_new_result_ && std::ranges::count(head.models, name.model, &ModelRow::name) > 0)
      raise_to(CommitVerdict::skip, name_of_result(name, variant) + " is gone, and may have been renamed");
  }
  if (verdict_ != CommitVerdict::good) return;
  reason_ = counts.changed + counts.not_comparable == 0 && !has_new_result_ ? "its objects are the good report's"
            : has_timed_ ? "nothing is slower, and nothing has begun to fail"
                         : "nothing has begun to fail, and no time was compared";
}

}  // namespace ksweep
