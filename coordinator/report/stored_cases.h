#pragma once

#include <deque>
#include <functional>

#include "coordinator/report/evidence_files.h"
#include "coordinator/store/archive.h"

namespace ksweep {

// Reads a sweep's cases from an archive, with what has become of each.
class StoredCases {
 public:
  // Its record is unfolded.
  using Visit = std::function<void(CaseEvidence evidence)>;

  StoredCases(Archive& archive, const Snapshot& snapshot) : archive_(archive), snapshot_(snapshot) {}

  // Batches must be read in order, from the first.
  void read_batch(std::size_t batch, const Visit& visit);

 private:
  std::optional<CaseRow> next_row();

  Archive& archive_;
  const Snapshot& snapshot_;
  std::uint64_t position_ = 0;
  std::deque<CaseRow> rows_;
  bool has_more_ = true;
};

}  // namespace ksweep
