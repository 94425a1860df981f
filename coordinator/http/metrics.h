#pragma once

#include "common/model/requests.h"

namespace ksweep {

// In Prometheus's text format. docs/watching.md lists them.
std::string metrics_of(const std::vector<Progress>& sweeps, const std::vector<WorkerStatus>& workers);

}  // namespace ksweep
