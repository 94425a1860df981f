#pragma once

#include "coordinator/results/case_figures.h"

namespace ksweep {

// The case must have a `tuning`.
TuningRow tuning_row(const CaseFigures& figures, std::uint32_t race = 0);

}  // namespace ksweep
