#include "coordinator/formats/surveys.h"

#include "common/codec/stored_json.h"
#include "coordinator/formats/report_json.h"
#include "coordinator/results/paths.h"

namespace ksweep {

KSWEEP_JSON(SurveyPair, KSWEEP_KEY("spec", spec, required), KSWEEP_KEY("kernel", kernel, required),
            KSWEEP_KEY("scenario", scenario, required), KSWEEP_KEY("ok", ok, required),
            KSWEEP_KEY("reason", reason, null_if_empty), KSWEEP_KEY("symbol", symbol, null_if_empty),
            KSWEEP_KEY("code_object_sha256", object, always), KSWEEP_KEY("seconds", seconds, always))

KSWEEP_JSON(SurveyHead, KSWEEP_KEY("model", model, required), KSWEEP_KEY("inventory", inventory, always),
            KSWEEP_KEY("pairs", no_pairs, always), KSWEEP_KEY("sweep_returncode", returncode, always),
            KSWEEP_KEY("sweep_timed_out", timed_out, always),
            KSWEEP_KEY("sweep_timeout_seconds", timeout_seconds, always))

void SurveyWriter::add(const CaseRows& rows) {
  const ResultRow& row = rows.results.at(rows.baseline);
  if (pairs_.empty()) {
    head_.model = row.model;
    head_.inventory = rows.inventory;
  }
  const SurveyPair pair{row.spec, row.kernel, row.scenario, row.ok, row.reason, row.symbol, row.object, row.seconds};
  pairs_.add_item(",\n    ", json_text(pair, {.indented = 1, .level = 2}));
  head_.add(rows.scans);
}

void SurveyWriter::write_to(const Write& write) const {
  const std::string document = json_text(head_, kReportLayout) + '\n';
  write(write_through_list(document, "pairs", pairs_, write));
}

void add_to_survey(SurveyWriters& surveys, const CaseRows& rows) {
  const ResultRow& row = rows.results.at(rows.baseline);
  surveys[survey_path(row.model, row.target)].add(rows);
}

}  // namespace ksweep
