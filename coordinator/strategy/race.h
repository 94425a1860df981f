// Narrows the points of each of a case's races down to one, in stages. docs/tuning.md explains the method.
#pragma once

#include "common/stats/new_inputs.h"
#include "coordinator/strategy/case_results.h"

namespace ksweep {

// How a point did, in the last stage that it reached.
struct Rank {
  std::uint32_t variant = 0;  // the first point with its executable
  RunInHeat run;
  double ratio = 1;               // to the baseline
  double relative_time = 1;       // its median ratio to the last stage's leader, or at first to the baseline
  double best_relative_time = 1;  // that ratio in its best round
  // The log of `relative_time`, summed over the rounds of its stages; lower is better. The first stage counts only for
  // a point that reached no other.
  double score = 0;
};

// The first run in which a point's speed came from repeated inputs, if there is one.
std::optional<OnNewInputs> shortcut_of(const CaseResults& results, std::uint32_t variant);

// The points of a race that have neither failed nor a shortcut, the best first.
std::vector<Rank> ranks(const CaseResults& results, std::uint32_t race = 0);

// The first heats of the points that have had none.
std::vector<CaseHeat> first_stage(const CaseResults& results);
// The heats of the next stage; none once all races are decided.
std::vector<CaseHeat> next_stage(const CaseResults& results);

// The points that the final could not tell from the winner.
std::vector<std::uint32_t> tied_in_final(const CaseResults& results, std::uint32_t winner, std::uint32_t race = 0);

}  // namespace ksweep
