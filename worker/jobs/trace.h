#pragma once

#include "worker/host/source_tree.h"
#include "worker/host/torch_process.h"
#include "worker/jobs/init_function.h"

namespace ksweep {

// Traces the Python functions of one resolve job. They come from one source and have one target, so they share a
// process, which imports the source once.
class Tracer {
 public:
  Tracer(JobContext& context, double timeout_seconds)
      : context_(context), timeout_seconds_(timeout_seconds), process_(context), without_gpu_(context) {}

  // Adds the host's files that the trace depends on to `host_files`.
  Resolution trace(const BuildRequest& request, const SourceTree& sources, std::set<std::string>& host_files);

 private:
  Trace store(const Json& traced, const BuildRequest& request);

  JobContext& context_;
  double timeout_seconds_;
  InputMaker inputs_{context_, timeout_seconds_};
  TorchProcess process_;
  TorchProcess without_gpu_;  // for `cpu`, where only a function that fails there gets the stand-in
  std::string gpu_;           // that the process stands in for
};

}  // namespace ksweep
