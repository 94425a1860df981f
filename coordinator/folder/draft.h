// Replaces the report in a folder, which may hold the user's own files too.
//
// The new report is written into `.ksweep-draft`. One rename, to `.ksweep-new`, then makes it the folder's report, and
// its files are moved into place. If the writer is killed meanwhile, the next to read or write the folder moves the
// rest.
#pragma once

#include <set>

#include "common/base/files.h"

namespace ksweep {

// Throws UsageError if a report could not be written there, or would overwrite another's file. Leaves nothing behind.
void check_report_folder(const fs::path& folder, const std::set<std::string>& surveys = {});

// Must come before a folder's report is read.
void finish_replacing(const fs::path& folder);

// The hash of the evidence of the report in the folder; none if there is none.
Digest evidence_in(const fs::path& folder);

// Writers of one folder take turns.
class ReportDraft {
 public:
  explicit ReportDraft(fs::path folder);
  ReportDraft(const ReportDraft&) = delete;
  ~ReportDraft();

  const fs::path& path() const { return path_; }
  // Removes the rest of the earlier report, and no other file. Throws UsageError, and changes nothing, if a file that
  // no report has put there is in the way.
  void commit() const;

 private:
  fs::path folder_;
  fs::path path_;
  bool is_new_;
  Fd lock_;
};

}  // namespace ksweep
