#pragma once

#include <map>

#include "coordinator/results/rows.h"

namespace ksweep {

// A case's plan and record, which are all that its rows are derived from.
struct CaseEvidence {
  Case planned;
  std::optional<CaseRecord> record;  // absent if the sweep has not finished the case
};

ScanRow scan_row(const Scan& scan, const Scanned& scanned);

// Derives the figures and rows of one case. A `variant` is an index as in CaseResults.
class CaseFigures {
 public:
  // The evidence, with its record unfolded, must outlive this.
  CaseFigures(const StoredSweep& sweep, const CaseEvidence& evidence);
  CaseFigures(const CaseFigures&) = delete;

  struct Compared {
    std::uint32_t variant = 0;
    Mode mode = Mode::e2e_throughput;
    Comparison comparison;
    bool is_to_previous = false;  // otherwise it is to the baseline
    // Both are null where nothing was timed for it.
    const CaseHeat* heat = nullptr;
    const Series* series = nullptr;
    std::optional<double> noise_floor;
    std::uint32_t checks = 0;                  // the number of regression checks
    std::optional<std::uint32_t> counterpart;  // present if it is to that variant, and not to the case's baseline
  };

  const CaseResults& results() const { return results_; }
  // The case as it was planned, before tracing.
  const Case& stated() const { return stated_; }
  const std::optional<Failure>& failure(std::uint32_t variant) const { return failures_[variant]; }
  // Nothing unless the variant is ok and has times.
  std::optional<RunInHeat> timed_run(std::uint32_t variant) const;
  // The output of its compiler, of its oracle or of itself, whichever explains the result.
  Digest log(std::uint32_t variant) const;

  CaseName name() const;
  // Nothing if it has not run, here or in the report that it is carried over from.
  std::optional<RunSummary> run_summary(std::uint32_t variant) const;
  ResultRow result(std::uint32_t variant) const;
  // Of the variants that are ok, in each mode: against the baseline in the main heat, and then against `previous`.
  const std::vector<Compared>& comparisons() const { return comparisons_; }
  ComparisonRow to_row(const Compared& compared) const;

 private:
  const RoundTable& table(const Series& series) const;
  void compare_with_baseline();
  Compared compare_in(const CaseHeat& heat, const Series& series, std::uint32_t variant, std::uint32_t position) const;
  void compare_with_previous(std::uint32_t variant);
  std::optional<Validation> validation(std::uint32_t variant, const RunInHeat& run) const;
  std::vector<TimingRow> timing(const Variant& variant, const RunInHeat& run) const;
  GateRow against(std::uint32_t variant) const;

  const Case& stated_;
  CaseRecord unfinished_;  // in place of a record that is missing
  CaseResults results_;
  const Case& planned_;
  std::vector<std::optional<Failure>> failures_;
  std::vector<std::optional<RunInHeat>> runs_;
  std::vector<std::vector<Warning>> warnings_of_spec_;
  std::vector<Compared> comparisons_;
  mutable std::map<const Series*, RoundTable> tables_;
};

}  // namespace ksweep
