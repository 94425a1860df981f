#pragma once

#include <future>

#include "common/base/process.h"
#include "coordinator/server/server.h"

namespace ksweep {

// A coordinator in a thread of this process, and one worker daemon as its child. Both end with this object, and the
// worker also when this process is killed.
class LocalFleet {
 public:
  LocalFleet(const fs::path& state, const std::vector<std::string>& worker_arguments);
  LocalFleet(const LocalFleet&) = delete;
  LocalFleet& operator=(const LocalFleet&) = delete;
  ~LocalFleet();

  // Replaces a worker that was killed. Throws if the coordinator has failed, or the worker has given up.
  void keep_running();

 private:
  Server server_;
  ProcessOptions worker_options_;
  std::unique_ptr<Process> worker_;
  int restarts_ = 0;
  std::future<void> serving_;
};

}  // namespace ksweep
