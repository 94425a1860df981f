#include "coordinator/schedule/blame.h"

#include <fmt/core.h>

#include <algorithm>

namespace ksweep {
namespace {

constexpr int kMostDoublings = 5;
// A job that itself fills every disk it meets must end too.
constexpr int kUnfitHosts = 20;

std::optional<Failure> charge(Task& task, const Worker& worker, Status status, const std::string& reason) {
  task.failed_on.push_back(worker.name());
  if (++task.attempts < kAttempts) return std::nullopt;
  return Failure{status, fmt::format("given up after {} attempts: {}", kAttempts, reason)};
}

// The count of failures outlasts a suspension, so a worker that is tried again is suspended on its first failure.
void count_failure(Worker& worker, const std::string& reason) {
  worker.last_trouble = reason;
  if (++worker.failures_in_a_row >= kFailuresToSuspend && worker.suspended_ticks == 0)
    worker.suspended_ticks = kFirstSuspensionTicks << std::min(worker.suspensions++, kMostDoublings);
}

}  // namespace

std::optional<Failure> blame_abort(Task& task, Worker& worker, const Aborted& aborted, bool closed) {
  if (aborted.cause == Cause::too_large) {
    if (closed) return Failure{Status::not_run, aborted.reason};
    task.memory = worker.profile.memory_limit + 1;
    return std::nullopt;
  }
  if (aborted.cause == Cause::host_differs) {
    // A job returns to the same worker only when there is no other.
    if (std::ranges::count(task.failed_on, worker.name()) > 0)
      return Failure{Status::not_run,
                     fmt::format("no worker can do it: on {}, {}; run it again", worker.name(), aborted.reason)};
    task.failed_on.push_back(worker.name());
    return std::nullopt;
  }
  if (aborted.cause == Cause::host_is_unfit && !closed) {
    count_failure(worker, aborted.reason);
    task.failed_on.push_back(worker.name());
    if (++task.unfit_hosts < kUnfitHosts) return std::nullopt;
    return Failure{Status::not_run, fmt::format("given up after {} hosts failed it: {}", kUnfitHosts, aborted.reason)};
  }
  // A service manager's SIGTERM reaches the runners too.
  if (worker.draining) return std::nullopt;
  task.aborted_on[worker.name()] = aborted.reason;
  return charge(task, worker, aborted.cause == Cause::runner_died ? Status::quarantined : Status::not_run,
                aborted.reason);
}

std::optional<Failure> blame_loss(Task& task, const Worker& worker, bool started) {
  task.alone = true;
  if (!started || worker.draining) return std::nullopt;
  return charge(task, worker, Status::quarantined, "its worker was lost while it ran");
}

void credit_success(const Task& task, Worker& worker, WorkerRegistry& registry) {
  for (const auto& [name, reason] : task.aborted_on) {
    if (Worker* other = registry.find(name); other != nullptr && other != &worker) count_failure(*other, reason);
  }
  ++worker.finished;
  worker.failures_in_a_row = worker.suspensions = 0;
}

}  // namespace ksweep
