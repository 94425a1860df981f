// What a case does next, from what it has done. Nothing else goes into it, so a resumed sweep asks for the same heats.
#pragma once

#include "coordinator/strategy/search.h"

namespace ksweep {

// Points to build, or heats to run. The case has ended if there are neither.
struct NextWork {
  std::vector<Point> points;
  std::vector<CaseHeat> heats;
};

NextWork next_work(const CaseResults& results, const TimeBudget& budget);

// The case's last main heat, or null.
const CaseHeat* main_heat(const CaseResults& results);
// The point that won that race and that the main heat replayed, unless it has failed.
std::optional<std::uint32_t> winner_of(const CaseResults& results, std::uint32_t race = 0);

// Of a case that has ended, the results whose stages a report leaves out: all points but the winners.
std::vector<std::uint32_t> results_without_stages(const CaseResults& results);

}  // namespace ksweep
