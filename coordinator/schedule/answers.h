// What a worker may read for a job, and say about it.
#pragma once

#include "coordinator/schedule/ports.h"

namespace ksweep {

// Sorted. Throws Error if a manifest is missing or damaged.
std::vector<Digest> readable_for(const Job& job, SchedulerStore& store);

// Whether it is an answer to this job, which names no source that the job lacks and is safe to build paths from. Its
// blobs must be stored.
bool answers(const Answer& answer, const Job& job, SchedulerStore& store);

}  // namespace ksweep
