#pragma once

#include "coordinator/report/spool.h"

namespace ksweep {

// One model's pairs on one target, in ROCm/aorta's format.
class SurveyFile {
 public:
  void add(const CaseRows& rows);
  void write_to(const Write& write) const;

 private:
  std::string model_;
  std::string inventory_;
  Spool pairs_;
  ScanSummary scans_;
};

// By their paths in a report's folder.
using SurveyFiles = std::map<std::string, SurveyFile>;
void add_to_survey(SurveyFiles& surveys, const CaseRows& rows);

}  // namespace ksweep
