#pragma once

#include "common/base/files.h"

namespace ksweep {

// The bounds on a confined group's threads and on its folder. Linux's own would need cgroups or mounts, which take
// privileges, so the runner looks while it waits. A look costs two system calls unless the host's totals have risen.
class SandboxBounds {
 public:
  static constexpr std::uint64_t kMostThreads = 2048;
  static constexpr std::uint64_t kMostFiles = 100'000;

  SandboxBounds(fs::path folder, std::uint64_t most_bytes);

  // As in "had more than 2048 processes and threads". Empty within the bounds.
  std::string excess_of(pid_t group) const;

 private:
  struct Usage {
    std::uint64_t threads = 0;
    std::uint64_t bytes = 0;
    std::uint64_t files = 0;
  };

  Usage of_host() const;
  Usage of_group(pid_t group) const;

  fs::path folder_;
  std::uint64_t most_bytes_;
  Usage at_start_;
};

}  // namespace ksweep
