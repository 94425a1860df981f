// Decides which waiting task goes to which worker.
#pragma once

#include "coordinator/schedule/backlog.h"

namespace ksweep {

// `grant` gets tasks that have left their queue, and must add each to the worker's leases.
void place_tasks(Backlog& backlog, const std::function<void(Worker&, TaskPtr, bool ahead)>& grant);

}  // namespace ksweep
