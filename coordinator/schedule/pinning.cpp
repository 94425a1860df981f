#include "coordinator/schedule/pinning.h"

#include <algorithm>

#include "coordinator/schedule/case_needs.h"
#include "coordinator/schedule/wait_reasons.h"

namespace ksweep {
namespace {

// For each need, what the worker has.
std::vector<Digest> identities(const Worker& worker, const std::vector<Need>& needs) {
  std::vector<Digest> found;
  for (const Need& need : needs) {
    const Capability* capability = worker.capability(need);
    found.push_back(capability != nullptr ? capability->identity : Digest{});
    // A host that lacks the device is of no use for the rest of its group.
    if (!need.language && !found.back()) return std::vector<Digest>(needs.size());
  }
  return found;
}

}  // namespace

Pinning::Pinning(SweepId sweep, std::vector<std::string> labels, SchedulerStore& store, WorkerRegistry& registry,
                 bool closed)
    : sweep_(sweep), labels_(std::move(labels)), store_(store), registry_(registry), closed_(closed) {
  for (const Capability& pin : store.pins(sweep)) {
    registry.want(pin.need);
    group_of(pin.need).pinned.push_back(pin);
    pins_[pin.need].set(pin);
  }
}

Pinning::Group& Pinning::group_of(const Need& need) { return groups_[host_of(need)]; }

void Pinning::request(const Need& need, Once<Capability>::Use use) {
  if (!pins_[need].then(std::move(use))) return;
  Group& group = group_of(need);
  group.open.push_back(need);
  for (const Need& open : group.open) {
    const std::uint64_t round = registry_.want(open);
    if (open == group.open.front()) group.round = round;
  }
  group.since = registry_.ticks();
  seen_version_ = 0;
}

// Those that have the labels, and are not known to differ from what is pinned.
std::vector<const Worker*> Pinning::candidates(const Group& group) const {
  std::vector<const Worker*> found;
  for (const auto& entry : registry_.workers()) {
    const Worker& worker = entry.second;
    const auto may_match = [&](const Capability& pin) { return !worker.capability(pin.need) || worker.matches(pin); };
    if (worker.takes_jobs() && worker.has_labels(labels_) && std::ranges::all_of(group.pinned, may_match))
      found.push_back(&worker);
  }
  return found;
}

bool Pinning::is_fresh(const Worker& worker, const Group& group) {
  return std::ranges::all_of(group.pinned, [&](const Capability& pin) { return worker.matches(pin); }) &&
         std::ranges::all_of(group.open, [&](const Need& need) {
           return worker.capability(need) != nullptr && worker.answers.at(need).answered >= group.round;
         });
}

// The kind of worker that meets the most needs, and among those the kind with the most slots.
std::vector<Capability> Pinning::choose(const Group& group) const {
  struct Kind {
    std::size_t met = 0;
    std::uint64_t slots = 0;
    const Worker* fresh = nullptr;
  };
  std::map<std::vector<Digest>, Kind> kinds;
  bool all_answered = true;
  std::uint64_t unknown_slots = 0;
  for (const Worker* worker : candidates(group)) {
    const std::vector<Digest> has = identities(*worker, group.open);
    Kind& kind = kinds[has];
    kind.met = has.size() - std::ranges::count(has, Digest{});
    kind.slots += worker->profile.host.slots;
    if (is_fresh(*worker, group)) {
      kind.fresh = worker;
    } else {
      all_answered = false;
      const auto is_known = [&](const Need& need) { return worker->capability(need) != nullptr; };
      if (!std::ranges::all_of(group.open, is_known)) unknown_slots += worker->profile.host.slots;
    }
  }
  const bool has_waited = all_answered || (!closed_ && registry_.ticks() > group.since + kPatienceTicks);
  if (has_waited) std::erase_if(kinds, [](const auto& entry) { return entry.second.fresh == nullptr; });
  const auto best = std::ranges::max_element(
      kinds, {}, [](const auto& entry) { return std::pair(entry.second.met, entry.second.slots); });
  if (best == kinds.end() || best->second.fresh == nullptr) return {};
  if (!has_waited && (best->second.met < group.open.size() || unknown_slots >= best->second.slots)) return {};
  std::vector<Capability> chosen;
  if (best->second.met == 0 && !closed_) return chosen;
  for (const Need& need : group.open) {
    const Capability& capability = *best->second.fresh->capability(need);
    if (capability.identity || closed_) chosen.push_back(capability);
  }
  return chosen;
}

bool Pinning::settle() {
  if (std::exchange(seen_version_, registry_.version()) == registry_.version()) return false;
  std::vector<Capability> settled;
  for (auto& [key, group] : groups_) {
    if (group.open.empty()) continue;
    std::vector<Capability> chosen = choose(group);
    if (closed_ && !registry_.workers().empty() && candidates(group).empty()) {
      for (const Need& need : group.open) chosen.push_back({need, {}, why_unmet({group.pinned, labels_}, registry_)});
    }
    for (const Capability& capability : chosen) {
      std::erase(group.open, capability.need);
      settled.push_back(capability);
      if (!capability.identity) continue;
      group.pinned.push_back(capability);
      store_.add_pin(sweep_, capability);
    }
  }
  for (const Capability& capability : settled) pins_[capability.need].set(capability);
  return !settled.empty();
}

std::vector<Demand> Pinning::demands(std::uint64_t jobs) const {
  std::vector<Demand> demands;
  for (const auto& [key, group] : groups_) {
    if (group.open.empty()) continue;
    const bool lacks_device = std::ranges::count(group.open, key) > 0;
    demands.push_back({{group.pinned, labels_}, lacks_device ? std::vector{key} : group.open, jobs});
  }
  return demands;
}

std::vector<Wait> Pinning::waits() const {
  std::vector<Wait> waits;
  for (const auto& entry : groups_) {
    const Group& group = entry.second;
    if (group.open.empty()) continue;
    const std::vector<const Worker*> asked = candidates(group);
    if (asked.empty()) {
      const auto worker_class = registry_.worker_class({group.pinned, labels_});
      waits.push_back(
          {worker_class->workers.empty() ? why_unmet(worker_class->requirement, registry_) : why_idle(*worker_class),
           true});
      continue;
    }
    for (const Need& need : group.open) {
      const auto lacks = [&](const Worker* worker) { return worker->matches({need}); };
      if (!std::ranges::all_of(asked, lacks)) {
        waits.push_back({"waiting to hear which workers have " + describe(need)});
        continue;
      }
      const bool others_differ = !group.pinned.empty() && asked.size() < registry_.workers().size();
      waits.push_back({fmt::format("no worker has {}{} ({}: {})", describe(need),
                                   others_differ ? " beside " + group.pinned.front().description : "",
                                   asked.front()->name(), asked.front()->capability(need)->description),
                       true});
    }
  }
  return waits;
}

}  // namespace ksweep
