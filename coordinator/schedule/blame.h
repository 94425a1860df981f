// Decides whether a failed attempt is held against the job, the worker, or neither.
#pragma once

#include "coordinator/schedule/worker_registry.h"

namespace ksweep {

constexpr int kAttempts = 3;
constexpr int kFailuresToSuspend = 3;
constexpr int kFirstSuspensionTicks = 30;

// Each returns why the task is given up, or nothing if it is to be tried again. In a `closed` fleet no other worker
// will come, so none is suspended or waited for.
std::optional<Failure> blame_abort(Task& task, Worker& worker, const Aborted& aborted, bool closed);
std::optional<Failure> blame_loss(Task& task, const Worker& worker, bool started);

// It also shows that the job's failures on other workers were theirs.
void credit_success(const Task& task, Worker& worker, WorkerRegistry& registry);

}  // namespace ksweep
