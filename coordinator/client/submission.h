// Turns inventories into what a coordinator is sent.
#pragma once

#include "common/model/requests.h"
#include "coordinator/inventory/planner.h"

namespace ksweep {

// What `run` and `submit` share.
struct SubmitOptions {
  PlanOptions plan;
  SweepId retry = 0;  // in place of inventories
  std::uint64_t seed = 0;
  SweepOptions sweep;
  fs::path against;
  bool is_bisecting = false;
  fs::path out;  // by default a new folder for each sweep
};

// Plans the sweep, and puts the files that it needs into the bundle. Throws UsageError.
Submit prepare_submission(const SubmitOptions& options, Bundle& bundle);

}  // namespace ksweep
