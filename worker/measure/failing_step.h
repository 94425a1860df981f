// Which of a variant's steps a failure belongs to. Timed calls carry nothing that would tell, so it is found
// afterwards.
#pragma once

#include "worker/measure/workspace.h"

namespace ksweep {

// Where and how the variant is run again.
struct Rerun {
  Workspace& workspace;
  const std::vector<std::size_t>& buffers;
  FillPattern pattern;
  double timeout_seconds;
};

// For a call that did not return or that damaged memory. It runs only the first steps, fewer or more by bisection, and
// returns the position of the step with which that status first appears. It returns nothing if a single call does not
// fail so, or if it does without any step.
std::optional<std::size_t> find_failing_step(const Executable& executable, Status status, const Rerun& rerun);

// For a wrong output, whose intermediate values have no reference: "`y` is last passed to step 2 (`reduce`)".
std::string describe_last_writers(const Executable& executable, std::string_view reason);

}  // namespace ksweep
