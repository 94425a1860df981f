// What `ksweep diff` prints.
#pragma once

#include "coordinator/formats/report_keys.h"
#include "coordinator/results/difference.h"

namespace ksweep {

std::string difference_json(const ReportDifference& difference);
// Without `lists_objects`, it leaves the changed objects and resources to a comparison of their code.
std::string difference_text(const ReportDifference& difference, bool lists_objects = true);

const JsonType& json_type(Of<ReportDifference>);
const JsonType& json_type(Of<ResultName::Setting>);
const JsonType& amounts_json_type();

// The first keys of a struct that is a ResultName, and of one that is an ObjectChange.
#define KSWEEP_RESULT_KEYS \
  KSWEEP_CASE_KEYS, KSWEEP_KEY("variant", variant, null_if_empty), KSWEEP_KEY("device", setting, flattened)
#define KSWEEP_OBJECT_CHANGE_KEYS                                                                     \
  KSWEEP_RESULT_KEYS, KSWEEP_KEY("step", step, omit_if_empty), KSWEEP_KEY("old", old_object, always), \
      KSWEEP_KEY("new", new_object, always), KSWEEP_KEY("old_symbol", old_symbol, null_if_empty),     \
      KSWEEP_KEY("new_symbol", new_symbol, null_if_empty)

}  // namespace ksweep
