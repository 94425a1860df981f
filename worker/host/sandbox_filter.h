#pragma once

#include <string>

namespace ksweep {

// What the filter must do because the host's Landlock is too old for it.
struct FilterDuties {
  bool stops_signals = false;
  bool stops_truncating = false;
};

// The seccomp program that refuses what Landlock does not cover. Throws Error.
std::string sandbox_filter(FilterDuties duties);

}  // namespace ksweep
