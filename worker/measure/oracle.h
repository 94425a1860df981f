// Runs the user's oracle or check, each in a process that no kernel has touched.
#pragma once

#include "worker/measure/inputs.h"
#include "worker/measure/workspace.h"

namespace ksweep {

// The oracle or the check is at fault, so nothing is known about the kernels.
class JudgeFailure : public std::runtime_error {
 public:
  JudgeFailure(const std::string& reason, Digest log) : std::runtime_error(reason), log_(log) {}
  const Digest& log() const { return log_; }

 private:
  Digest log_;
};

// The outputs for the inputs that the workspace's images hold, dense and widened, by name.
std::map<std::string, Pages> run_oracle(Workbench& bench, const HeatJob& job, const Judge& oracle,
                                        const Workspace& workspace, Draw draw);

// Why the check refuses the outputs that are on the device, if it does.
std::optional<std::string> run_check(Workbench& bench, const HeatJob& job, const Judge& check, Workspace& workspace,
                                     Draw draw);

}  // namespace ksweep
