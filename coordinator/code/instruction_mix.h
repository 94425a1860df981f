#pragma once

#include "common/model/job.h"
#include "coordinator/code/code_lines.h"

namespace ksweep {

constexpr const char* kAllInstructions = "instructions";

// How many instructions of each kind some assembly has, as it stands and not as it runs. The total comes first.
std::vector<Resource> instruction_mix(const std::vector<CodeLine>& lines, Dialect dialect);

}  // namespace ksweep
