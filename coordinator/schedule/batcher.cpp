#include "coordinator/schedule/batcher.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/error.h"
#include "common/input/limits.h"
#include "coordinator/schedule/case_work.h"

namespace ksweep {

void Batcher::add(Case planned) {
  constexpr std::size_t kResultsInBatch = 256;
  const auto [strand, is_new] = strands_.emplace(strand_of(planned), cut_.strands.size());
  if (is_new) cut_.strands.push_back({strand->first});
  std::vector<std::uint32_t>& batches = cut_.strands[strand->second].batches;
  if (batches.empty() || batches.back() != cut_.batches.size()) batches.push_back(cut_.batches.size());
  if (batch_.cases.empty()) cut_.batch_starts.push_back(cut_.cases);
  ++cut_.cases;
  cut_.results += planned.most_results();
  results_in_batch_ += planned.most_results();
  batch_.cases.push_back(std::move(planned));
  if (results_in_batch_ >= kResultsInBatch) close_batch();
}

void Batcher::close_batch() {
  if (std::exchange(results_in_batch_, 0) > 0) cut_.batches.push_back(keep_(std::exchange(batch_, {})));
}

Plan Batcher::complete(Plan plan) {
  close_batch();
  cut_.models = std::move(plan.models);
  cut_.seed = plan.seed;
  cut_.pairs = plan.pairs;
  return std::move(cut_);
}

void check_plan(const Plan& plan) {
  const auto rises_below = [](const auto& numbers, std::uint64_t end) {
    return !numbers.empty() && numbers.back() < end &&
           std::ranges::adjacent_find(numbers, std::greater_equal{}) == numbers.end();
  };
  std::set<Digest> keys;
  const bool sound = plan.cases <= limits::kResults && plan.batch_starts.size() == plan.batches.size() &&
                     rises_below(plan.batch_starts, plan.cases) && plan.batch_starts[0] == 0 && !plan.strands.empty() &&
                     std::ranges::all_of(plan.strands, [&](const Strand& strand) {
                       return keys.insert(strand.key).second && rises_below(strand.batches, plan.batches.size());
                     });
  if (!sound) throw UsageError("the plan is not one that this release makes; submit its inventories again");
}

}  // namespace ksweep
