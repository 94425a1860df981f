#pragma once

#include "coordinator/folder/evidence_files.h"
#include "coordinator/formats/report_json.h"
#include "coordinator/formats/surveys.h"
#include "coordinator/results/excerpt.h"

namespace ksweep {

// Writes what `produce` passes on. It makes the file's folder too.
void write_in_pieces(const fs::path& path, const std::function<void(const Write&)>& produce);

void write_index(const fs::path& folder, const Index& index);

// Writes what follows from a report's rows: its survey files, report.html and report.json. The logs must be there by
// the time that it finishes.
class DerivedFiles final : public Sink {
 public:
  explicit DerivedFiles(fs::path folder) : folder_(std::move(folder)) {}

  void add(const CaseRows& rows) override;
  void finish(const Report& head) override;

 private:
  fs::path folder_;
  SurveyWriters surveys_;
  Excerpt excerpt_;
  Write write_json_;
  ReportJson json_{std::ref(write_json_)};
};

}  // namespace ksweep
