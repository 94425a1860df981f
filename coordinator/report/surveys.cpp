#include "coordinator/report/surveys.h"

#include "coordinator/report/evidence_files.h"
#include "coordinator/report/rows.h"

namespace ksweep {

void SurveyFile::add(const CaseRows& rows) {
  const Json& result = rows.results.at(rows.baseline);
  if (pairs_.empty()) {
    model_ = text(result, "model");
    inventory_ = rows.inventory;
  }
  std::string pair;
  for (const char* key : {"spec", "kernel", "scenario", "ok", "reason", "symbol", "code_object_sha256", "seconds"})
    pair += fmt::format("{}\n      \"{}\": {}", pair.empty() ? "\n    {" : ",", key, dump(result.at(key)));
  pairs_.add_item(",", pair + "\n    }");
  scans_.add(rows.scans);
}

void SurveyFile::write_to(const Write& write) const {
  write(fmt::format("{{\n  \"model\": {},\n  \"inventory\": {},\n  \"pairs\": [", dump(model_), dump(inventory_)));
  pairs_.write_to(write);
  write(fmt::format(
      "\n  ],\n  \"sweep_returncode\": {},\n  \"sweep_timed_out\": {},\n  \"sweep_timeout_seconds\": {}\n}}\n",
      scans_.returncode, scans_.timed_out, dump(scans_.timeout_seconds)));
}

void add_to_survey(SurveyFiles& surveys, const CaseRows& rows) {
  const Json& result = rows.results.at(rows.baseline);
  surveys[survey_path(text(result, "model"), text(result, "target"))].add(rows);
}

}  // namespace ksweep
