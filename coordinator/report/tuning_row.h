#pragma once

#include "coordinator/report/figures.h"

namespace ksweep {

// An entry of report.json's `tuning`.
Json tuning_row(const CaseFigures& figures);

}  // namespace ksweep
