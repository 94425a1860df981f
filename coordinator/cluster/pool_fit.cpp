#include "coordinator/cluster/pool_fit.h"

#include <algorithm>

namespace ksweep {
namespace {

bool has_all(const std::vector<std::string>& labels, const std::vector<std::string>& wanted) {
  return std::ranges::all_of(wanted, [&](const std::string& label) { return std::ranges::count(labels, label) > 0; });
}

bool might_meet(const WorkerStatus& worker, const Demand& demand) {
  const auto answer = [&](const Need& need) {
    const auto found = std::ranges::find(worker.capabilities, need, &Capability::need);
    return found == worker.capabilities.end() ? std::nullopt : std::optional(found->identity);
  };
  const auto might_match = [&](const Capability& pin) {
    return answer(pin.need).value_or(pin.identity) == pin.identity;
  };
  const auto might_have = [&](const Need& need) { return answer(need) != Digest{}; };
  const auto& [pins, labels, memory] = demand.requirement;
  return worker.profile.memory_limit >= memory && has_all(worker.profile.labels, labels) &&
         std::ranges::all_of(pins, might_match) &&
         (demand.unpinned.empty() || std::ranges::any_of(demand.unpinned, might_have));
}

}  // namespace

void PoolFit::learn(std::vector<WorkerStatus> workers, double now) {
  std::erase_if(workers, [](const WorkerStatus& worker) { return worker.capabilities.empty(); });
  if (workers.empty() && now - seen_at_ <= kSecondsRemembered) return;
  seen_ = std::move(workers);
  seen_at_ = now;
}

bool PoolFit::could_do(const Demand& demand) const {
  if (seen_.empty()) return !labels_ || has_all(*labels_, demand.requirement.labels);
  return std::ranges::any_of(seen_, [&](const WorkerStatus& worker) { return might_meet(worker, demand); });
}

std::uint64_t PoolFit::workers_wanted(const std::vector<Progress>& sweeps) const {
  std::uint64_t jobs = 0;
  for (const Progress& sweep : sweeps) {
    for (const Demand& demand : sweep.demands) jobs += could_do(demand) ? std::max<std::uint64_t>(demand.jobs, 1) : 0;
  }
  const std::uint64_t slots = seen_.empty() ? 1 : std::max(seen_[0].profile.host.slots, 1U);
  return (jobs + slots - 1) / slots;
}

}  // namespace ksweep
