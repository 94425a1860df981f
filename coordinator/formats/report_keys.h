// The keys of report.json. They are released: a key may be added, but never renamed or removed.
#pragma once

#include "common/codec/json_type.h"
#include "coordinator/results/report.h"

namespace ksweep {

const JsonType& json_type(Of<ResultRow>);
const JsonType& json_type(Of<ComparisonRow>);
const JsonType& json_type(Of<TuningRow>);
const JsonType& json_type(Of<Report>);
const JsonType& json_type(Of<SweepRow>);
const JsonType& json_type(Of<Interval>);
const JsonType& resources_json_type();

// The first keys of a struct that is a CaseName.
#define KSWEEP_CASE_KEYS                                                                                            \
  KSWEEP_KEY("model", model, required), KSWEEP_KEY("spec", spec, required), KSWEEP_KEY("kernel", kernel, required), \
      KSWEEP_KEY("scenario", scenario, required), KSWEEP_KEY("target", target, null_if_empty)

}  // namespace ksweep
