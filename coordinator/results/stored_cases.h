#pragma once

#include <deque>

#include "coordinator/results/case_figures.h"
#include "coordinator/store/archive.h"

namespace ksweep {

struct StoredCase {
  Case planned;
  std::optional<CaseRow> row;
};

// Decodes it, and unfolds its record.
CaseEvidence evidence_of(StoredCase stored, SweepId sweep);

// Reads a sweep's cases from an archive, with what has become of each.
class StoredCases {
 public:
  StoredCases(Archive& archive, const Snapshot& snapshot) : archive_(archive), snapshot_(snapshot) {}

  // Batches must be read in order, from the first.
  std::vector<StoredCase> read_batch(std::size_t batch);

 private:
  std::optional<CaseRow> next_row();

  Archive& archive_;
  const Snapshot& snapshot_;
  std::uint64_t position_ = 0;
  std::deque<CaseRow> rows_;
  bool has_more_ = true;
};

}  // namespace ksweep
