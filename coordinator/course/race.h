// Narrows a case's points down to one, in stages. docs/tuning.md explains the method.
#pragma once

#include "common/new_inputs.h"
#include "coordinator/course/standing.h"

namespace ksweep {

// One launch in the last stage that it reached.
struct Placing {
  std::uint32_t variant = 0;  // the first that has it
  Run run;
  double ratio = 1;      // to the baseline
  double pace = 1;       // its ratio to the stage's yardstick, in the median round
  double best_pace = 1;  // and in its best
  // The log of its pace, summed over the rounds of its stages; the first counts only where it is the last.
  double lag = 0;
};

// The first run in which a point's speed came from repeated inputs, if there is one.
std::optional<OnNewInputs> shortcut_of(const Standing& standing, std::uint32_t variant);

// Of the points that are sound and have no shortcut, the leader first.
std::vector<Placing> placings(const Standing& standing);

// The first heats of the points that have had none.
std::vector<Bout> first_stage(const Standing& standing);
// None once the race is decided.
std::vector<Bout> next_stage(const Standing& standing);

// Those of the final that it could not tell from the winner.
std::vector<std::uint32_t> tied_in_final(const Standing& standing, std::uint32_t winner);

}  // namespace ksweep
