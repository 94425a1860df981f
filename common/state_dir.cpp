#include "common/state_dir.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>

#include "common/error.h"

namespace ksweep {

fs::path default_state_dir() {
  for (const auto& [variable, below] :
       {std::pair{"KSWEEP_STATE", ""}, {"XDG_STATE_HOME", "ksweep"}, {"HOME", ".local/state/ksweep"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::path(value) / below;
  }
  return ".ksweep";
}

DirectoryLock::DirectoryLock(const fs::path& directory)
    : fd_(open_file(make_private_directory(directory) / "lock", O_RDWR | O_CREAT, 0600)) {}

bool DirectoryLock::try_lock() {
  if (flock(fd_.get(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw_errno("lock", "the state folder");
  return false;
}

}  // namespace ksweep
