// The error that a torch oracle itself has in the tensors' own dtypes, which no kernel should be blamed for.
#pragma once

#include "worker/measure/compare.h"

namespace ksweep {

// `narrow` is what the oracle gives in those dtypes. Unless the spec states a tolerance, each row's atol rises to twice
// the oracle's largest error there, but to no more than four times what it was. Returns the oracle's RMS error, if that
// is finite. `tensors` are the case's.
std::optional<double> allow_for_oracle_error(Expected& expected, std::span<const double> narrow,
                                             std::span<const Tensor> tensors);

}  // namespace ksweep
