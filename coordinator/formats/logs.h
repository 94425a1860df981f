#pragma once

#include "coordinator/store/archive.h"

namespace ksweep {

// Gives each result's status, with what its compiler and its kernel printed, in text that is safe for a terminal.
// `globs` choose the kernel, the scenario and the variant, as far as they go; without any, the results that have failed
// are chosen. Returns how many there were.
std::size_t write_logs(Archive& archive, const Snapshot& snapshot, const std::vector<std::string>& globs,
                       const std::function<void(std::string_view)>& write);

}  // namespace ksweep
