// From a stored sweep to its report.
#pragma once

#include "common/files.h"
#include "coordinator/report/report_builder.h"
#include "coordinator/store/archive.h"

namespace ksweep {

class SweepReport {
 public:
  SweepReport(Archive& archive, const Snapshot& snapshot)
      : archive_(archive), snapshot_(snapshot), builder_(snapshot.sweep) {}

  // Passes the report through the sink, and returns its head. Unless `folder` is empty, the whole report is also
  // written there, in place of an earlier one. Hashing the evidence takes most of the time, so without a folder it is
  // done only `with_seal`.
  Json make(Sink& sink, const fs::path& folder = {}, bool with_seal = false);

  // By its path in the folder, also while the sink finishes.
  std::string log(const std::string& path) const { return archive_.blob(builder_.blobs().at(path)); }

 private:
  Archive& archive_;
  const Snapshot& snapshot_;
  ReportBuilder builder_;
};

}  // namespace ksweep
