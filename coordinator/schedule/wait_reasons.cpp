#include "coordinator/schedule/wait_reasons.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"

namespace ksweep {
namespace {

std::string difference_from(const Capability& pin, const Worker& worker) {
  const Capability* own = worker.capability(pin.need);
  if (own == nullptr) return "";
  if (own->description != pin.description) return fmt::format(" ({} says: {})", worker.name(), own->description);
  if (own->instruction_set != pin.instruction_set) {
    return fmt::format(" ({} has one of that name, but its compiler builds for {} and not for {})", worker.name(),
                       own->instruction_set, pin.instruction_set);
  }
  return fmt::format(" ({} has one of that name, but with other programs, settings or instructions)", worker.name());
}

}  // namespace

std::string describe(const Need& need) {
  const std::string& target = need.target.text();
  const bool starts_with_vowel = need.target.kind() == TargetKind::nvidia || target.find_first_of("aeiou") == 0;
  std::string device = fmt::format("{} {} device", starts_with_vowel ? "an" : "a", target);
  if (!need.language) return device;
  const std::string language = need.toolchain.empty()
                                   ? std::string(name_of(*need.language))
                                   : fmt::format("the toolchain `{}` with {}", need.toolchain, name_of(*need.language));
  return need.is_on_device_host ? fmt::format("{} beside {}", language, device)
                                : fmt::format("{} for {}", language, target);
}

std::string why_unmet(const Requirement& requirement, const WorkerRegistry& registry) {
  std::vector<const Worker*> left;
  for (const auto& [name, worker] : registry.workers()) left.push_back(&worker);
  if (left.empty()) return "no worker is connected";
  const auto none_left = [&](const auto& fits) {
    std::erase_if(left, [&](const Worker* worker) { return !fits(*worker); });
    return left.empty();
  };
  if (none_left([&](const Worker& worker) { return worker.has_labels(requirement.labels); })) {
    return fmt::format("no worker has the label{} {}", requirement.labels.size() > 1 ? "s" : "",
                       fmt::join(requirement.labels, " and "));
  }
  // A CPU's identity depends on its compiler, so a toolchain that differs is the better explanation.
  std::vector<Capability> pins = requirement.pins;
  std::ranges::stable_partition(pins, [](const Capability& pin) { return pin.need.language.has_value(); });
  for (const Capability& pin : pins) {
    const Worker& nearest = *left.front();
    if (!none_left([&](const Worker& worker) { return worker.matches(pin); })) continue;
    return fmt::format("the sweep began with {} as {}, and no worker has that now{}", pin.description,
                       describe(pin.need), difference_from(pin, nearest));
  }
  return fmt::format("no worker that could run its larger cases has a memory limit above {} (--memory-limit)",
                     format_bytes(static_cast<double>(requirement.memory)));
}

std::string why_idle(const WorkerClass& worker_class) {
  const WorkerStatus first = worker_class.workers.front()->status();
  return fmt::format("no worker that could do its jobs takes any: {} is {}{}{}", first.profile.host.worker,
                     describe(first.state), first.reason.empty() ? "" : ": ", first.reason);
}

std::vector<Wait> waits_of(const Account& account, const WorkerRegistry& registry) {
  std::vector<Wait> waits;
  std::size_t in_line = 0;
  for (const auto& [key, queue] : account.queues) {
    if (queue.tasks.empty()) continue;
    const std::vector<Worker*>& able = queue.worker_class->workers;
    if (able.empty()) {
      waits.push_back({why_unmet(queue.worker_class->requirement, registry), true});
    } else if (std::ranges::none_of(able, &Worker::takes_jobs)) {
      waits.push_back({why_idle(*queue.worker_class), true});
    } else {
      in_line += queue.tasks.size();
    }
  }
  const auto is_ours = [&](const auto& entry) {
    const TaskPtr& task = entry.second.task;
    return task && task->queue != nullptr && task->queue->account == &account;
  };
  for (const auto& [name, worker] : registry.workers()) {
    if (worker.silent <= Worker::kQuietTicks || std::ranges::none_of(worker.leases, is_ours)) continue;
    waits.push_back({fmt::format("{} has some of its jobs and has gone silent; they move if that lasts", name)});
    break;
  }
  if (in_line > 0) waits.push_back({fmt::format("{} in line for workers that are busy", counted(in_line, "job"))});
  return waits;
}

}  // namespace ksweep
