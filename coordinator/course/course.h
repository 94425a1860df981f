// What a case does next, from what it has done. Nothing else goes into it, so a resumed sweep asks for the same heats.
#pragma once

#include "coordinator/course/search.h"

namespace ksweep {

// Points to build, or heats to run. The case has ended if there are neither.
struct Step {
  std::vector<Point> points;
  std::vector<Bout> bouts;
};

Step next_step(const Standing& standing, const Allowance& allowance);

// The case's last main heat, or null.
const Bout* main_bout(const Standing& standing);
// The launch that the race chose and that heat replayed, if it is sound.
std::optional<std::uint32_t> winner_of(const Standing& standing);

}  // namespace ksweep
