#pragma once

#include "common/base/files.h"

namespace ksweep {

// Keeps a GPU for one process among all workers of the host, whoever runs them.
class DeviceLock {
 public:
  explicit DeviceLock(const std::string& uuid);

  // Makes them if need be, which a confined process cannot.
  static std::vector<fs::path> files_of(const std::string& uuid);

  // Does not wait. After a failure, the holder sees that the device is wanted, until this is destroyed.
  bool try_lock();
  bool is_wanted() const;

 private:
  Fd lock_;
  Fd queue_;
};

}  // namespace ksweep
