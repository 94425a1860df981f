#pragma once

#include "worker/measure/workspace.h"

namespace ksweep {

// Finds poison and guard values in a kernel's outputs where no reference values would show it: elements that were never
// written, or were computed from a guard or the poison. Any one bit pattern can be a right answer, so it takes two runs
// in two fill patterns.
class PoisonLeaks {
 public:
  // Notes the suspect elements of the outputs that are on the device.
  explicit PoisonLeaks(Workspace& workspace);

  // After a run on the same inputs in another fill pattern: describes those that have followed the fill pattern, if any
  // have.
  std::optional<std::string> confirm(Workspace& workspace) const;

 private:
  std::map<std::size_t, std::vector<Origin>> suspects_;  // by buffer, and only where there are any
};

// Counts the elements that have the origin of the first that is not the kernel's work, if there is one.
std::optional<std::string> describe_leaks(const Tensor& tensor, std::span<const Origin> origins);

}  // namespace ksweep
