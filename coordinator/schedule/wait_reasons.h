// Says in words why work waits.
#pragma once

#include "coordinator/schedule/backlog.h"

namespace ksweep {

// "an sm_90 device", "triton for gfx942".
std::string describe(const Need& need);

// Why no worker meets a requirement.
std::string why_unmet(const Requirement& requirement, const WorkerRegistry& registry);

// Why none of a worker class's workers, of which it has some, takes jobs.
std::string why_idle(const WorkerClass& worker_class);

// Of a sweep's queues.
std::vector<Wait> waits_of(const Account& account, const WorkerRegistry& registry);

}  // namespace ksweep
