// A fleet's sweeps and workers, for people and for programs.
#pragma once

#include "common/model/requests.h"

namespace ksweep {

std::string status_json(const Progress& sweep);
std::string status_json(const std::vector<Progress>& sweeps);
std::string status_json(const std::vector<WorkerStatus>& workers);
// Both lists in one document.
std::string status_json(const std::vector<Progress>& sweeps, const std::vector<WorkerStatus>& workers);

std::string status_text(const std::vector<Progress>& sweeps);
std::string status_text(const Workers& listed);

// The state as programs see it.
WorkerState state_of(const WorkerStatus& worker);
// Sorted by name.
Workers in_order(Workers listed);

}  // namespace ksweep
