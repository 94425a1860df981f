#pragma once

#include "worker/measure/wide_input.h"
#include "worker/measure/workspace.h"

namespace ksweep {

// Calls the job's oracle if that is compiled, on the host's CPU. Its tensors are allocated once for all calls.
class NativeOracle {
 public:
  // Gives the dense elements that one of the oracle's tensors starts with, before they are widened.
  using Initial = std::function<Dense(const Tensor&)>;

  NativeOracle(HeatHost& host, const HeatJob& job) : host_(host), job_(job) {}

  // `launch` has the widened dtypes. Throws ReferenceFailure.
  Outputs call(LaunchWithTensors launch, const Workspace& inputs, const Initial& initial, double timeout_seconds);

 private:
  Outputs take_outputs() const;

  HeatHost& host_;
  const HeatJob& job_;
  std::shared_ptr<Workspace> workspace_;          // large outputs stay in it, and share its ownership
  std::map<std::string, WideInput> wide_inputs_;  // of that workspace
};

}  // namespace ksweep
