#pragma once

#include <map>

#include "coordinator/results/sink.h"

namespace ksweep {

// The parts of a report's head that follow from its rows alone.
class Totals {
 public:
  void add(const CaseRows& rows);

  // With `results`, `failed` and `unchecked`.
  const Counts& counts() const { return counts_; }
  // Without the hash of the earlier report.
  const GateCounts& against() const { return against_; }
  std::vector<CandidateRow> candidates() const;

 private:
  struct CandidateTotals {
    CandidateRow names;
    Tally tally;
    std::map<Verdict, std::uint64_t> verdicts;
  };

  void add_comparison(const ComparisonRow& row);

  Counts counts_{.unchecked = 0};
  GateCounts against_;
  std::map<std::string, std::size_t> positions_;
  std::vector<CandidateTotals> candidates_;
};

}  // namespace ksweep
