#pragma once

#include <map>

#include "common/model/fleet.h"

namespace ksweep {

struct Queue;

// A job that a sweep wants done, over all its attempts.
struct Task {
  // The outcome, or why there will be none.
  using Result = std::variant<Failure, Outcome>;

  SweepId sweep = 0;  // none for a probe
  Job job;
  std::vector<Capability> pins;      // that a worker must match
  Digest key;                        // the same after a restart
  Digest history;                    // the same in later sweeps, also after an edit; none if its duration is of no use
  Digest family;                     // a worker that has done a job of it has less to do for the next
  std::uint32_t effort = 0;          // a guess that orders the jobs whose durations are unknown or equal
  std::function<void(Result)> done;  // if it throws, the coordinator ends with a FatalError
  std::function<void(bool)> leased;  // optional; told when it reaches a worker, and when it comes back to wait

  // The rest is the dispatcher's.
  Queue* queue = nullptr;
  std::uint64_t serial = 0;
  double expected_seconds = 0;
  std::vector<Digest> inputs;
  std::uint64_t memory = 0;  // the least memory limit that may be enough
  bool alone = false;
  int attempts = 0;  // that count against it
  int unfit_hosts = 0;
  std::vector<std::string> failed_on;
  std::map<std::string, std::string> aborted_on;  // with reasons that may be the job's or the worker's
};

using TaskPtr = std::shared_ptr<Task>;

}  // namespace ksweep
