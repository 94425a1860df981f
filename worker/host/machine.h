// Facts about this machine, and the use of its cores.
#pragma once

#include "common/model/fleet.h"
#include "worker/host/settings.h"

namespace ksweep {

std::string cpu_model();
std::string cpu_features();
// Physical memory, or the limit of this process's cgroup if that is lower.
std::uint64_t usable_memory();
Profile describe_worker(const WorkerSettings& settings);

// The cores that the calling thread may run on.
std::vector<std::uint32_t> allowed_cores();
void pin_to(std::span<const std::uint32_t> cores);

// Where this host's workers keep their locks: $KSWEEP_LOCK_DIR, or /tmp.
fs::path lock_folder();

// Keeps compiles and timings of one user's workers on this host apart: many may compile, or one may time. It waits for
// a bounded time and then goes on without the lock, since a stuck worker must not stop the others.
class TimingLock {
 public:
  enum class For : std::uint8_t { compiling, timing };
  explicit TimingLock(For purpose);

  bool is_held() const { return static_cast<bool>(lock_); }
  double waited_seconds() const { return waited_seconds_; }

 private:
  Fd lock_;
  double waited_seconds_ = 0;
};

}  // namespace ksweep
