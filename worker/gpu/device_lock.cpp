#include "worker/gpu/device_lock.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "worker/host/machine.h"

namespace ksweep {
namespace {

fs::path lock_path(const std::string& uuid, std::string_view suffix) {
  return lock_folder() / fmt::format("ksweep-{}.{}", uuid, suffix);
}

// In /tmp, O_CREAT fails on another user's file.
Fd open_shared(const std::string& uuid, std::string_view suffix) {
  constexpr int kFlags = O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  const fs::path path = lock_path(uuid, suffix);
  if (Fd made(open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0444)); made) {
    fchmod(made.get(), 0444);
    return made;
  }
  return open_file(path, kFlags);
}

}  // namespace

DeviceLock::DeviceLock(const std::string& uuid)
    : lock_(open_shared(uuid, "lock")), queue_(open_shared(uuid, "queue")) {}

std::vector<fs::path> DeviceLock::files_of(const std::string& uuid) {
  const DeviceLock making(uuid);
  return {lock_path(uuid, "lock"), lock_path(uuid, "queue")};
}

bool DeviceLock::try_lock() {
  const bool is_locked = flock(lock_.get(), LOCK_EX | LOCK_NB) == 0;
  flock(queue_.get(), is_locked ? LOCK_UN : LOCK_SH | LOCK_NB);
  return is_locked;
}

bool DeviceLock::is_wanted() const {
  if (flock(queue_.get(), LOCK_EX | LOCK_NB) != 0) return true;
  flock(queue_.get(), LOCK_UN);
  return false;
}

}  // namespace ksweep
