#include "coordinator/schedule/worker_registry.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/base/key.h"
#include "common/codec/keys.h"

namespace ksweep {
namespace {

bool meets(const Worker& worker, const Requirement& requirement) {
  return worker.profile.memory_limit >= requirement.memory && worker.has_labels(requirement.labels) &&
         std::ranges::all_of(requirement.pins, [&](const Capability& pin) { return worker.matches(pin); });
}

}  // namespace

const Capability* Worker::capability(const Need& need) const {
  const auto found = answers.find(need);
  return found != answers.end() && found->second.capability ? &*found->second.capability : nullptr;
}

bool Worker::matches(const Capability& pin) const {
  const Capability* own = capability(pin.need);
  return own != nullptr && own->identity == pin.identity;
}

Footprint Worker::footprint(const Task& task) const {
  const auto* heat = std::get_if<HeatJob>(&task.job);
  const Capability* device = heat != nullptr && heat->device.gpus > 0 ? capability(heat->device.need) : nullptr;
  return footprint_of(task.job, task.alone, profile.host.compile_while_timing, device != nullptr ? device->gpus : 0);
}

bool Worker::has_labels(const std::vector<std::string>& labels) const {
  return std::ranges::all_of(labels,
                             [&](const std::string& label) { return std::ranges::count(profile.labels, label) > 0; });
}

void Worker::remember(const std::vector<Digest>& had) {
  constexpr std::size_t kMostRemembered = 2048;
  if (blobs.size() > kMostRemembered) blobs.clear();
  for (const Digest& blob : had) blobs.insert(std::hash<Digest>{}(blob));
}

WorkerStatus Worker::status() const {
  WorkerStatus status{profile, leases.empty() ? WorkerState::idle : WorkerState::busy, "", leases.size(), finished};
  if (route.empty() || silent > kQuietTicks) {
    status.state = WorkerState::silent;
    status.reason = fmt::format("not heard from for {} s", silent);
  } else if (draining || told_to_drain) {
    status.state = draining ? WorkerState::draining : WorkerState::told_to_drain;
  } else if (suspended_ticks > 0) {
    status.state = WorkerState::suspended;
    status.reason = fmt::format("{}; it is tried again in {} s", last_trouble, suspended_ticks);
  }
  for (const auto& [need, answer] : answers) {
    if (answer.capability) status.capabilities.push_back(*answer.capability);
  }
  return status;
}

Worker* WorkerRegistry::find(const std::string& name) {
  const auto found = workers_.find(name);
  return found == workers_.end() ? nullptr : &found->second;
}

void WorkerRegistry::refresh(Worker& worker) {
  ++version_;
  unasked_.insert(worker.name());
  for (auto& [key, worker_class] : classes_) {
    std::erase(worker_class->workers, &worker);
    if (meets(worker, worker_class->requirement)) worker_class->workers.push_back(&worker);
  }
}

void WorkerRegistry::remove(const Worker& worker) {
  ++version_;
  for (auto& [key, worker_class] : classes_) std::erase(worker_class->workers, &worker);
  workers_.erase(std::string(worker.name()));
}

std::shared_ptr<WorkerClass> WorkerRegistry::worker_class(Requirement requirement) {
  std::shared_ptr<WorkerClass>& worker_class = classes_[key_of("worker class", requirement)];
  if (worker_class) return worker_class;
  worker_class = std::make_shared<WorkerClass>(std::move(requirement));
  for (auto& [name, worker] : workers_) {
    if (meets(worker, worker_class->requirement)) worker_class->workers.push_back(&worker);
  }
  return worker_class;
}

std::uint64_t WorkerRegistry::want(const Need& need) {
  all_unasked_ = true;
  return wanted_[need] = ++round_;
}

void WorkerRegistry::doubt(Worker& worker) {
  for (auto& [need, answer] : worker.answers) {
    if (answer.asked == answer.answered) answer.asked = 0;
  }
  unasked_.insert(worker.name());
}

std::vector<Worker*> WorkerRegistry::take_unasked() {
  std::vector<Worker*> unasked;
  const std::set<std::string> names = std::exchange(unasked_, {});
  if (std::exchange(all_unasked_, false)) {
    for (auto& [name, worker] : workers_) unasked.push_back(&worker);
    return unasked;
  }
  for (const std::string& name : names) {
    if (Worker* worker = find(name)) unasked.push_back(worker);
  }
  return unasked;
}

std::vector<Need> WorkerRegistry::take_questions(Worker& worker) {
  std::vector<Need> needs;
  for (const auto& [need, since] : wanted_) {
    std::uint64_t& asked = worker.answers[need].asked;
    if (asked >= since) continue;
    asked = round_;
    needs.push_back(need);
  }
  return needs;
}

void WorkerRegistry::tick() {
  ++version_;
  ++ticks_;
  std::erase_if(classes_, [](const auto& entry) { return entry.second.use_count() == 1; });
  slots_ = 0;
  for (const auto& [name, worker] : workers_) slots_ += worker.profile.host.slots;
}

}  // namespace ksweep
