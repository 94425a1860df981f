// Chooses the points that a tuned case tries next.
#pragma once

#include "coordinator/course/standing.h"

namespace ksweep {

// How a sweep stands with its `--budget`.
struct Allowance {
  std::optional<double> spent;  // the share of it
  std::size_t slots = 1;        // of the fleet
};

// None once there are enough. Throws if the case's recipe is damaged.
std::vector<Point> next_points(const Standing& standing, const Allowance& allowance);

}  // namespace ksweep
