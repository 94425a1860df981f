// Chooses the points that a tuned case tries next.
#pragma once

#include "coordinator/strategy/case_results.h"

namespace ksweep {

// How much of its `--budget` a sweep has used.
struct TimeBudget {
  std::optional<double> spent;  // as a share; absent without a budget
  std::size_t slots = 1;        // of the fleet
};

// Returns no points once there are enough. Throws if the case's point template is damaged.
std::vector<Point> next_points(const CaseResults& results, const TimeBudget& budget);

}  // namespace ksweep
