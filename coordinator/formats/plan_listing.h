// What `ksweep plan` prints.
#pragma once

#include "coordinator/inventory/planner.h"
#include "coordinator/results/sink.h"

namespace ksweep {

// Both plan the cases, and write nothing if that throws. They return the lines of the plan's warnings.
std::string list_plan_as_json(const PlanOptions& options, const Write& write);
std::string list_plan_as_table(const PlanOptions& options, const Write& write);

}  // namespace ksweep
