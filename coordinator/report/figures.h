// The figures of one case, from its evidence.
#pragma once

#include "common/statistics.h"
#include "coordinator/report/evidence_files.h"

namespace ksweep {

// An entry of a result's or a code object's `scans`.
Json scan_row(const Scan& scan, const Scanned& scanned);

class CaseFigures {
 public:
  // `heat` is null where there was none. Both must outlive this.
  CaseFigures(const StoredSweep& sweep, const CaseEvidence& evidence, const HeatFile* heat);

  struct Compared {
    std::size_t variant = 0;
    const Series* series = nullptr;
    Comparison comparison;
    std::optional<double> noise_floor;
  };

  const std::vector<Build>& builds() const { return record_.builds; }
  const Build& build(std::size_t variant) const { return record_.builds.at(variant); }
  const std::optional<Failure>& failure(std::size_t variant) const { return failures_[variant]; }
  // The variant's entrant, if it has times.
  std::optional<std::uint32_t> timed_entrant(std::size_t variant) const;
  // The output of its compiler, its oracle or itself, whichever explains the result.
  Digest log(std::size_t variant) const;

  // An entry of report.json's `results`.
  Json result(std::size_t variant) const;
  // Of every variant that is ok against the baseline, if that is ok, in each mode.
  std::vector<Compared> comparisons() const;
  Json to_row(const Compared& compared) const;

 private:
  const EntrantEvidence* run_of(std::size_t variant) const;
  Json identity() const;
  Json validation(std::size_t variant, const EntrantEvidence& run) const;
  Json timing(const Variant& variant, std::uint32_t entrant) const;

  const Case& planned_;
  CaseRecord record_;
  const HeatFile* heat_;
  std::vector<std::optional<Failure>> failures_;
  std::vector<std::optional<std::uint32_t>> entrants_;
  std::vector<RoundTable> tables_;  // of each series
};

}  // namespace ksweep
