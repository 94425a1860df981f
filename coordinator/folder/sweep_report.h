// From a stored sweep to its report.
#pragma once

#include "coordinator/formats/export.h"
#include "coordinator/results/report_builder.h"
#include "coordinator/store/archive.h"

namespace ksweep {

class SweepReport {
 public:
  SweepReport(Archive& archive, const Snapshot& snapshot)
      : archive_(archive), snapshot_(snapshot), builder_(snapshot.sweep) {}

  // Passes the report through the sink, and returns its head. Unless `folder` is empty, the whole report is also
  // written there, in place of an earlier one. Hashing the evidence takes most of the time, so without a folder it is
  // done only `with_hash`.
  Report make(Sink& sink, const fs::path& folder = {}, bool with_hash = false);

  // By its path in the folder, also while the sink finishes.
  std::string log(const std::string& path) const { return archive_.blob(builder_.blobs().at(path)); }

 private:
  Archive& archive_;
  const Snapshot& snapshot_;
  ReportBuilder builder_;
};

// Prints a stored sweep's report in that format, and also writes the report's folder unless that is empty. Returns the
// head.
Report export_sweep(Archive& archive, const Snapshot& snapshot, Format format, const Write& write,
                    const fs::path& folder = {});

// A stored sweep's whole report, with the hash of its evidence.
Report whole_report(Archive& archive, const Snapshot& snapshot);

}  // namespace ksweep
