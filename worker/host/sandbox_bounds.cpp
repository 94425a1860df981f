#include "worker/host/sandbox_bounds.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "common/base/text.h"

namespace ksweep {
namespace {

constexpr std::uint64_t kBlockBytes = 512;

// The entries of /proc come and go.
template <class Iterator, class Visit>
void for_each_entry(const fs::path& folder, Visit visit) {
  std::error_code gone;
  for (Iterator entry(folder, gone); !gone && entry != Iterator(); entry.increment(gone)) visit(entry->path());
}

}  // namespace

SandboxBounds::SandboxBounds(fs::path folder, std::uint64_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes), at_start_(of_host()) {}

SandboxBounds::Usage SandboxBounds::of_host() const {
  struct sysinfo system{};
  struct statvfs disk{};
  sysinfo(&system);
  statvfs(folder_.c_str(), &disk);
  return {system.procs, (disk.f_blocks - disk.f_bfree) * disk.f_frsize, disk.f_files - disk.f_ffree};
}

SandboxBounds::Usage SandboxBounds::of_group(pid_t group) const {
  Usage usage;
  struct stat file{};
  struct stat folder{};
  stat(folder_.c_str(), &folder);
  for_each_entry<fs::recursive_directory_iterator>(folder_, [&](const fs::path& path) {
    ++usage.files;
    usage.bytes += lstat(path.c_str(), &file) == 0 ? file.st_blocks * kBlockBytes : 0;
  });
  for_each_entry<fs::directory_iterator>("/proc", [&](const fs::path& process) {
    const auto pid = static_cast<pid_t>(std::strtol(process.filename().c_str(), nullptr, 10));
    if (pid == 0 || getpgid(pid) != group) return;
    for_each_entry<fs::directory_iterator>(process / "task", [&](const fs::path& /*thread*/) { ++usage.threads; });
    // A file that is open but has no name takes room too.
    for_each_entry<fs::directory_iterator>(process / "fd", [&](const fs::path& open) {
      if (stat(open.c_str(), &file) == 0 && file.st_nlink == 0 && file.st_dev == folder.st_dev)
        usage.bytes += file.st_blocks * kBlockBytes;
    });
  });
  return usage;
}

std::string SandboxBounds::excess_of(pid_t group) const {
  const Usage host = of_host();
  if (host.threads < at_start_.threads + kMostThreads / 2 && host.bytes < at_start_.bytes + most_bytes_ / 2 &&
      host.files < at_start_.files + kMostFiles / 2)
    return "";
  const Usage own = of_group(group);
  return own.threads > kMostThreads ? fmt::format("had more than {} processes and threads", kMostThreads)
         : own.files > kMostFiles   ? fmt::format("made more than {} files", kMostFiles)
         : own.bytes > most_bytes_
             ? fmt::format("wrote more than {} (--sandbox-disk)", format_bytes(static_cast<double>(most_bytes_)))
             : "";
}

}  // namespace ksweep
