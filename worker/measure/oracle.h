// Runs the user's oracle or check, in a process that no kernel and no other case has touched.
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

// The outputs for the inputs that the workspace's images hold.
Outputs run_oracle(Workbench& bench, const HeatJob& job, const Workspace& workspace, Draw draw, double timeout_seconds);

// Why the check refuses the outputs that are on the device, if it does.
std::optional<std::string> run_check(Workbench& bench, const HeatJob& job, Workspace& workspace, Draw draw);

// While this lives, the calls of a Python oracle or check share one process.
class JudgeProcess {
 public:
  JudgeProcess(Workbench& bench, const HeatJob& job);
  JudgeProcess(const JudgeProcess&) = delete;
  ~JudgeProcess();

  // Adds what the calls so far have used of the host.
  void record_uses(HeatEvidence& evidence) const;

 private:
  Workbench& bench_;
  const HeatJob& job_;
};

}  // namespace ksweep
