#include "coordinator/schedule/backlog.h"

#include <algorithm>

#include "common/base/key.h"
#include "common/codec/keys.h"

namespace ksweep {
namespace {

// About how far back `recent` looks.
constexpr double kRecentTicks = 20;

}  // namespace

// It rises at once and falls slowly, since a long job that waits on a worker costs more than a slot that idles briefly.
void Queue::observe(double seconds) {
  seconds = std::max(seconds, 1e-6);
  pace = pace == 0 ? seconds : pace + (seconds - pace) * (seconds > pace ? 0.5 : 0.1);
}

std::size_t Queue::depth() const {
  constexpr double kSecondsAhead = 0.02;
  constexpr double kMostAhead = 512;
  if (exclusive || pace == 0 || tasks.empty() || (*tasks.begin())->expected_seconds > 0) return 0;
  return static_cast<std::size_t>(std::min(kMostAhead, kSecondsAhead / pace));
}

std::size_t Queue::run() const {
  constexpr std::size_t kRunsAhead = 32;
  return std::max<std::size_t>(1, depth() / kRunsAhead);
}

void Account::charge(double slot_seconds) { recent += slot_seconds / kRecentTicks; }

void Backlog::open(SweepId sweep, const SweepOptions& options) { accounts_[sweep].options = options; }

Queue& Backlog::file(Task& task) {
  Account& account = accounts_.at(task.sweep);
  const bool exclusive = footprint_of(task.job, task.alone, false).sharing != Sharing::all;
  Queue& queue = account.queues[{task.job.index(), exclusive, key_of("queue", task.pins, task.memory)}];
  if (!queue.worker_class)
    queue = {&account, registry_.worker_class({task.pins, account.options.labels, task.memory}), task.job.index(),
             exclusive};
  task.queue = &queue;
  return queue;
}

std::vector<Queue*> Backlog::waiting() {
  std::vector<Queue*> queues;
  for (auto& [sweep, account] : accounts_) {
    for (auto& [key, queue] : account.queues) {
      if (!queue.tasks.empty()) queues.push_back(&queue);
    }
  }
  return queues;
}

void Backlog::tick() {
  for (auto& [sweep, account] : accounts_) account.charge(static_cast<double>(account.slots) - account.recent);
}

}  // namespace ksweep
