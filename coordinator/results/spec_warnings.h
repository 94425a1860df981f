#pragma once

#include "coordinator/strategy/case_results.h"

namespace ksweep {

// What the plan and the builds say of each of a case's results: unused params, and an autotuner's unchecked configs.
std::vector<std::vector<Warning>> warnings_of_spec(const CaseResults& results);

}  // namespace ksweep
