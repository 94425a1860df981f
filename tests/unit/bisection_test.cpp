#include "coordinator/results/bisection.h"

#include <gtest/gtest.h>

namespace ksweep {
namespace {

CommitVerdict commit_with(Verdict verdict, std::optional<Interval> interval) {
  CaseRows rows{.results = {{.ok = true, .status = Status::ok}}};
  rows.results[0].against = {.change = Change::changed, .previous = PreviousRow{Status::ok}};
  rows.comparisons = {
      {.baseline = std::string(kPrevious), .interval = interval, .verdict = verdict, .min_effect = 0.02}};
  Bisection bisection;
  bisection.add(rows);
  bisection.finish({});
  return bisection.verdict();
}

TEST(Bisection, SkipsAnUnsureVerdictOnlyIfItLeavesRoomForASlowdown) {
  EXPECT_EQ(commit_with(Verdict::unsure, Interval{0.99, 1.06}), CommitVerdict::skip);
  EXPECT_EQ(commit_with(Verdict::unsure, std::nullopt), CommitVerdict::skip);
  EXPECT_EQ(commit_with(Verdict::unsure, Interval{0.9, 1.01}), CommitVerdict::good);
  EXPECT_EQ(commit_with(Verdict::faster, Interval{0.8, 0.9}), CommitVerdict::good);
  EXPECT_EQ(commit_with(Verdict::slower, Interval{1.04, 1.06}), CommitVerdict::bad);
}

TEST(Bisection, SkipsACommitThatMayHaveRenamedAResult) {
  for (const bool has_new_result : {false, true}) {
    CaseRows rows{.results = {{.ok = true, .status = Status::ok}}};
    rows.results[0].against = {.change = Change::identical, .previous = PreviousRow{Status::ok}};
    if (has_new_result) rows.results.push_back({.variant = "new", .ok = true, .against = GateRow()});
    Bisection bisection({{CaseName(), ""}, {CaseName(), "gone"}});
    bisection.add(rows);
    bisection.finish({.models = {{}}});
    EXPECT_EQ(bisection.verdict(), has_new_result ? CommitVerdict::skip : CommitVerdict::good);
  }
}

}  // namespace
}  // namespace ksweep
