#include "worker/host/machine.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

#include "common/base/process.h"
#include "common/base/text.h"
#include "worker/host/sandbox.h"

namespace ksweep {
namespace {

utsname system_names() {
  utsname names{};
  uname(&names);
  return names;
}

std::string cpuinfo(std::initializer_list<std::string_view> keys) {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    for (const std::string_view key : keys) {
      if (line.starts_with(key)) return one_line(line.substr(line.find(':') + 1), line.size());
    }
  }
  return system_names().machine;
}

Fd take_lock(std::string_view name, int kind, Clock::time_point deadline) {
  const std::string path = lock_folder() / fmt::format("ksweep-{}-{}.lock", geteuid(), name);
  Fd fd(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600));
  struct stat status{};
  if (!fd || fstat(fd.get(), &status) != 0 || status.st_uid != geteuid()) return {};
  while (flock(fd.get(), kind | LOCK_NB) != 0) {
    if (Clock::now() >= deadline) return {};
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return fd;
}

}  // namespace

std::string cpu_model() { return cpuinfo({"model name", "CPU part"}); }
std::string cpu_features() { return cpuinfo({"flags", "Features"}); }

std::uint64_t usable_memory() {
  std::uint64_t bytes = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    if (!line.starts_with("0::")) continue;
    for (fs::path group = "/sys/fs/cgroup" + line.substr(3); group.has_relative_path(); group = group.parent_path()) {
      if (std::uint64_t limit = 0; std::ifstream(group / "memory.max") >> limit) bytes = std::min(bytes, limit);
    }
  }
  return bytes;
}

Profile describe_worker(const WorkerSettings& settings) {
  const utsname names = system_names();
  const Host host = {.worker = settings.name,
                     .hostname = names.nodename,
                     .system = fmt::format("{} {} {}", names.sysname, names.release, names.machine),
                     .cpu = cpu_model(),
                     .cores = static_cast<std::uint32_t>(allowed_cores().size()),
                     .memory_bytes = usable_memory(),
                     .slots = settings.slots,
                     .compile_while_timing = settings.compile_while_timing,
                     .version = KSWEEP_VERSION};
  return {host,
          settings.labels,
          settings.memory_limit,
          static_cast<std::uint64_t>(unix_seconds() * 1e6),
          settings.toolchains,
          settings.sandbox           ? SandboxUse::always
          : why_no_sandbox().empty() ? SandboxUse::on_request
                                     : SandboxUse::unavailable};
}

std::vector<std::uint32_t> allowed_cores() {
  cpu_set_t set{};
  sched_getaffinity(0, sizeof set, &set);
  std::vector<std::uint32_t> cores;
  for (std::uint32_t core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

void pin_to(std::span<const std::uint32_t> cores) {
  cpu_set_t set{};
  for (const std::uint32_t core : cores) CPU_SET(core, &set);
  if (!cores.empty()) sched_setaffinity(0, sizeof set, &set);
}

fs::path lock_folder() {
  const char* stated = std::getenv("KSWEEP_LOCK_DIR");
  return stated != nullptr && *stated == '/' ? stated : "/tmp";
}

TimingLock::TimingLock(For purpose) {
  const auto start = Clock::now();
  const auto deadline = start + std::chrono::seconds(30);
  // Whoever waits holds the turnstile, so that a stream of compiles cannot starve a timing.
  const Fd turnstile = take_lock("turnstile", LOCK_EX, deadline);
  lock_ = take_lock("quiet", purpose == For::timing ? LOCK_EX : LOCK_SH, deadline);
  waited_seconds_ = seconds_since(start);
}

}  // namespace ksweep
