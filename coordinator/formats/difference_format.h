// What `ksweep diff` prints.
#pragma once

#include "coordinator/results/difference.h"

namespace ksweep {

std::string difference_json(const ReportDifference& difference);
std::string difference_text(const ReportDifference& difference);

}  // namespace ksweep
