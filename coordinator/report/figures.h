// The figures of one case, from its evidence.
#pragma once

#include <map>

#include "coordinator/course/gate.h"
#include "coordinator/report/evidence_files.h"

namespace ksweep {

// An entry of a result's or a code object's `scans`.
Json scan_row(const Scan& scan, const Scanned& scanned);

class CaseFigures {
 public:
  // The evidence, with its record unfolded, must outlive this.
  CaseFigures(const StoredSweep& sweep, const CaseEvidence& evidence);
  CaseFigures(const CaseFigures&) = delete;

  struct Compared {
    std::uint32_t variant = 0;
    Mode mode = Mode::e2e_throughput;
    Comparison comparison;
    bool is_to_previous = false;  // else to the baseline
    // Null where nothing was timed for it.
    const Bout* bout = nullptr;
    const Series* series = nullptr;
    std::optional<double> noise_floor;
    std::uint32_t duels = 0;
  };

  const Standing& standing() const { return standing_; }
  const std::optional<Failure>& failure(std::uint32_t variant) const { return failures_[variant]; }
  // If the variant is ok and has times.
  std::optional<Run> timed_run(std::uint32_t variant) const;
  // The output of its compiler, its oracle or itself, whichever explains the result.
  Digest log(std::uint32_t variant) const;

  // The keys that name the case.
  Json identity() const;
  // An entry of report.json's `results`.
  Json result(std::uint32_t variant) const;
  // The keys of it that a later sweep takes over if nothing has changed; null if it was not validated.
  Json proof(std::uint32_t variant) const;
  // Of the variants that are ok, in each mode: against the baseline in the main heat, and then against `previous`.
  const std::vector<Compared>& comparisons() const { return comparisons_; }
  Json to_row(const Compared& compared) const;

 private:
  const RoundTable& table(const Series& series) const;
  void compare_with_baseline();
  void compare_with_previous(std::uint32_t variant);
  Json validation(std::uint32_t variant, const Run& run) const;
  Json timing(const Variant& variant, const Run& run) const;
  Json against(std::uint32_t variant) const;
  void add_warnings(std::uint32_t variant, Json& proven, Json& row) const;

  const Case& planned_;
  CaseRecord unfinished_;  // in place of one that is missing
  Standing standing_;
  std::vector<std::optional<Failure>> failures_;
  std::vector<std::optional<Run>> runs_;
  std::vector<std::vector<Warning>> warnings_of_spec_;
  std::vector<Compared> comparisons_;
  mutable std::map<const Series*, RoundTable> tables_;
};

}  // namespace ksweep
