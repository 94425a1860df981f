#include "common/base/state_dir.h"

#include <fcntl.h>
#include <sys/file.h>

#include <cstdlib>
#include <thread>

#include "common/base/error.h"
#include "common/base/process.h"

namespace ksweep {

fs::path default_state_dir() {
  for (const auto& [variable, below] :
       {std::pair{"KSWEEP_STATE", ""}, {"XDG_STATE_HOME", "ksweep"}, {"HOME", ".local/state/ksweep"}}) {
    const char* value = std::getenv(variable);
    if (value != nullptr && *value != '\0') return fs::path(value) / below;
  }
  return ".ksweep";
}

DirectoryLock::DirectoryLock(const fs::path& directory, const char* name)
    : fd_(open_file(make_private_directory(directory) / name, O_RDWR | O_CREAT, 0600)) {}

bool DirectoryLock::try_lock() {
  if (flock(fd_.get(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) throw_errno("lock", "the state folder");
  return false;
}

bool DirectoryLock::lock_within(double seconds) {
  for (const auto start = Clock::now(); !try_lock(); std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    if (seconds_since(start) > seconds) return false;
  }
  return true;
}

bool DirectoryLock::is_held(const fs::path& directory, const char* name) {
  const Fd file(open((directory / name).c_str(), O_RDONLY | O_CLOEXEC));
  return file && flock(file.get(), LOCK_SH | LOCK_NB) != 0;
}

}  // namespace ksweep
