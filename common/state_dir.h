// The state folder has one private subfolder for each program, so a coordinator and a worker can share it.
#pragma once

#include "common/files.h"

namespace ksweep {

// $KSWEEP_STATE, else ksweep's folder under the XDG state home.
fs::path default_state_dir();

inline fs::path coordinator_dir(const fs::path& state) { return state / "coordinator"; }
inline fs::path worker_dir(const fs::path& state) { return state / "worker"; }

// Makes one process the owner of a folder until it lets go or dies.
class DirectoryLock {
 public:
  explicit DirectoryLock(const fs::path& directory);
  bool try_lock();

 private:
  Fd fd_;
};

}  // namespace ksweep
