// The state folder has one private subfolder for each program, so a coordinator and a worker can share it.
#pragma once

#include "common/base/files.h"

namespace ksweep {

// $KSWEEP_STATE, else ksweep's folder under the XDG state home.
fs::path default_state_dir();

inline fs::path coordinator_dir(const fs::path& state) { return state / "coordinator"; }
inline fs::path worker_dir(const fs::path& state) { return state / "worker"; }
inline fs::path client_dir(const fs::path& state) { return state / "client"; }

// Makes one process the owner of a folder until it lets go or dies.
class DirectoryLock {
 public:
  explicit DirectoryLock(const fs::path& directory, const char* name = "lock");
  bool try_lock();
  bool lock_within(double seconds);
  // It holds the lock for an instant itself, so whoever takes this one should use lock_within().
  static bool is_held(const fs::path& directory, const char* name);

 private:
  Fd fd_;
};

}  // namespace ksweep
