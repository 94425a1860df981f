#include "coordinator/results/bisection.h"

#include <fmt/core.h>

#include "common/base/text.h"

namespace ksweep {
namespace {

// A launch that does not fit has its objects, and would fail on the device.
bool has_failed_at_run_time(const ResultRow& row) {
  const auto is_built = [](const StepRow& step) { return !step.launch || step.launch->object; };
  return row.status != Status::not_run && row.status != Status::compile_error &&
         std::ranges::all_of(row.steps, is_built);
}

}  // namespace

void Bisection::raise_to(CommitVerdict verdict, std::string reason) {
  if (verdict <= verdict_) return;
  verdict_ = verdict;
  reason_ = one_line(reason);
}

void Bisection::add(const CaseRows& rows) {
  for (const ResultRow& row : rows.results) {
    if (!row.against) continue;
    const std::string name = name_of_result(row, row.variant);
    const bool was_ok = row.against->previous && row.against->previous->status == Status::ok;
    has_compared_ |= was_ok && row.ok;
    if (row.against->new_failure) {
      raise_to(has_failed_at_run_time(row) ? CommitVerdict::bad : CommitVerdict::skip,
               fmt::format("{} is {}: {}", name, name_of(row.status), row.reason));
    } else if (was_ok && row.against->change == Change::not_comparable && !row.timing.empty()) {
      raise_to(CommitVerdict::skip, fmt::format("{} cannot be compared: {}", name, row.against->reason));
    }
  }
  for (const ComparisonRow& row : rows.comparisons) {
    if (!row.is_to_previous()) continue;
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
  if (verdict_ == CommitVerdict::good)
    reason_ = head.against && head.against->changed == 0 && head.against->not_comparable == 0
                  ? "its objects are the good report's"
                  : "nothing is slower, and nothing has begun to fail";
}

}  // namespace ksweep
