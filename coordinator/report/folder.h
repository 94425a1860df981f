#pragma once

#include "common/files.h"
#include "coordinator/report/evidence_files.h"
#include "coordinator/report/excerpt.h"
#include "coordinator/report/report_json.h"
#include "coordinator/report/surveys.h"

namespace ksweep {

// Throws UsageError if a report could not be written there. Leaves nothing behind.
inline void check_report_folder(const fs::path& folder) { check_output_folder(folder, "the report"); }

// A report is written apart, within its folder, and takes the place of an earlier one only when it is whole. Writers of
// one folder take turns.
class ReportDraft {
 public:
  explicit ReportDraft(fs::path folder);
  ReportDraft(const ReportDraft&) = delete;
  ~ReportDraft();

  const fs::path& path() const { return path_; }
  // Its files whose places are taken by some that no report has put there.
  std::vector<fs::path> conflicts() const;
  // Removes the rest of the earlier report, and no other file.
  void commit() const;

 private:
  fs::path folder_;
  fs::path path_;
  bool is_new_;
  Fd lock_;
};

// Makes the file's folder too.
void write_in_pieces(const fs::path& path, const std::function<void(const Write&)>& produce);

void write_index(const fs::path& folder, const Index& index);

// Writes what follows from a report's rows: its survey files, report.html and report.json. The logs must be there by
// the time that it finishes.
class DerivedFiles final : public Sink {
 public:
  explicit DerivedFiles(fs::path folder) : folder_(std::move(folder)) {}

  void add(const CaseRows& rows) override;
  void finish(const Json& head) override;

 private:
  fs::path folder_;
  SurveyFiles surveys_;
  Excerpt excerpt_;
  Write write_json_;
  ReportJson json_{std::ref(write_json_)};
};

}  // namespace ksweep
