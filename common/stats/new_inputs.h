// Batches repeat one input over an output that is already right, so they flatter a kernel that skips or remembers its
// work, or whose branches the processor has learned. A few single calls on new inputs show that. They are too few to
// establish a gain, so they can only withdraw a verdict. docs/timing.md explains the method.
#pragma once

#include "common/model/evidence.h"

namespace ksweep {

constexpr std::size_t kFewestNewInputsPairs = 3;

// Which side of a comparison owes its speed to repeated inputs.
KSWEEP_ENUM(Shortcut, none, candidate, baseline)

// A variant against its series' baseline.
struct OnNewInputs {
  std::size_t pairs = 0;
  double ratio = 1;  // the median
  Shortcut shortcut = Shortcut::none;
  bool is_suspect = false;  // some pairs show a shortcut, so more pairs are worth their time
  bool is_slower = false;
};

// Nothing if the variant was not timed so. With the `gain` that its batches claim, such as 0.1, a pair that keeps
// little of that gain counts as a shortcut too.
std::optional<OnNewInputs> on_new_inputs(const Series& series, std::uint32_t variant, double min_effect,
                                         std::optional<double> gain = std::nullopt);

}  // namespace ksweep
