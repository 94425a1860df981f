#include "coordinator/inventory/batcher.h"

#include <algorithm>
#include <cmath>

#include "common/base/key.h"
#include "common/base/limits.h"
#include "common/codec/keys.h"
#include "coordinator/inventory/space.h"

namespace ksweep {

Digest group_key(const Case& planned) {
  constexpr double kSmallBytes = 1 << 26;
  const auto bit_of = [](const Program& program) { return 1U << traits_of(program.language).number; };
  unsigned languages = planned.reference_program ? bit_of(*planned.reference_program) : 0;
  std::set<std::string> toolchains;
  for (const Variant& variant : planned.variants) {
    for (const Step& step : variant.steps) {
      languages |= step.kind == StepKind::launch ? bit_of(step.program) : 0;
      if (!step.program.toolchain.empty()) toolchains.insert(step.program.toolchain);
    }
  }
  double bytes = 0;
  for (const Tensor& tensor : planned.variants.at(planned.baseline).tensors)
    bytes += static_cast<double>(tensor.extent() * size_of(tensor.dtype));
  const int size_class = planned.until == Stage::compile || bytes < kSmallBytes ? 0 : std::ilogb(bytes) / 2;
  // Stored plans have keys with this label.
  const Digest key = key_of("strand 1", planned.target.text(), languages, planned.until, size_class);
  return toolchains.empty() ? key : key_of("toolchains", key, std::vector(toolchains.begin(), toolchains.end()));
}

Digest extend_cases_key(const Digest& so_far, const Case& planned) { return key_of("cases 1", so_far, planned); }

void Batcher::add(Case planned) {
  constexpr std::size_t kResultsInBatch = 256;
  const auto [group, is_new] = groups_.emplace(group_key(planned), cut_.groups.size());
  if (is_new) cut_.groups.push_back({group->first});
  std::vector<std::uint32_t>& batches = cut_.groups[group->second].batches;
  if (batches.empty() || batches.back() != cut_.batches.size()) batches.push_back(cut_.batches.size());
  if (batch_.cases.empty()) cut_.batch_starts.push_back(cut_.cases);
  if (with_key_) cut_.cases_key = extend_cases_key(cut_.cases_key, planned);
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
                     rises_below(plan.batch_starts, plan.cases) && plan.batch_starts[0] == 0 && !plan.groups.empty() &&
                     std::ranges::all_of(plan.groups, [&](const CaseGroup& group) {
                       return keys.insert(group.key).second && rises_below(group.batches, plan.batches.size());
                     });
  if (!sound) throw UsageError("the plan is not one that this release makes; submit its inventories again");
}

}  // namespace ksweep
