// Confines users' code with Landlock and seccomp. Both work without privileges or namespaces, so also in containers and
// in a fork of a warm process. docs/security.md says what is stopped.
#pragma once

#include <functional>

#include "common/codec/json_type.h"
#include "worker/host/environment.h"
#include "worker/host/settings.h"

namespace ksweep {

// Empty if this host can confine.
std::string why_no_sandbox();

class Sandbox {
 public:
  // It uses Landlock's features up to that version. Throws Error if the host cannot confine.
  explicit Sandbox(const WorkerSettings& settings, int newest_landlock = INT32_MAX);

  // Confines the calling process for good, and ends it if that fails. The process must have one thread. It may then
  // write only in `folder`, and read only that, the host's programs and libraries, and `readable`.
  void enter(const fs::path& folder, const std::vector<fs::path>& readable) const;

  // These two let common/python/forking.py do the same.
  Fd ruleset(const fs::path& folder, const std::vector<fs::path>& readable) const;
  Json for_python(const fs::path& folder, int ruleset) const;

  // As ProcessOptions::find_excess.
  std::function<std::string(pid_t)> bounds_of(const fs::path& folder) const;
  // That keep programs' caches and temporary files in the folder.
  static Environment variables(const fs::path& folder);

 private:
  std::uint64_t known(std::uint64_t rights) const;

  int landlock_;
  std::uint64_t most_bytes_;
  std::vector<fs::path> readable_;
  std::string filter_;
};

}  // namespace ksweep
