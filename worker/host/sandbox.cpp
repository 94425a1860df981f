#include "worker/host/sandbox.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <fstream>

#include "common/base/error.h"
#include "common/codec/json.h"
#include "worker/host/sandbox_bounds.h"
#include "worker/host/sandbox_filter.h"
#include "worker/host/sandbox_paths.h"

namespace ksweep {
namespace {

// Linux 6.1's header lacks what later versions of Landlock have added: truncating in 3, and scopes in 6.
constexpr int kLandlockWithTruncate = 3;
constexpr int kLandlockWithScopes = 6;
constexpr std::uint64_t kRefer = 1 << 13;
constexpr std::uint64_t kTruncate = 1 << 14;
constexpr std::uint64_t kSocketsAndSignals = 3;
struct RulesetAttributes {
  std::uint64_t files = 0;
  std::uint64_t network = 0;
  std::uint64_t scopes = 0;
};

constexpr std::uint64_t kAllRights = 2 * kTruncate - 1;
constexpr std::uint64_t kReadRights =
    LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR;
constexpr std::uint64_t kWriteRights = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;
// The runner reads what is left in a job's folder, so that must hold no link, pipe or device.
constexpr std::uint64_t kFolderRights = kReadRights | kWriteRights | kRefer | LANDLOCK_ACCESS_FS_MAKE_DIR |
                                        LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                                        LANDLOCK_ACCESS_FS_REMOVE_FILE;

int landlock_version() {
  return static_cast<int>(syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION));
}

// What does not exist needs no rule.
void allow(const Fd& ruleset, const fs::path& path, std::uint64_t rights) {
  const Fd file(open(path.c_str(), O_PATH | O_CLOEXEC));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return;
  if (!S_ISDIR(status.st_mode)) rights &= kWriteRights | LANDLOCK_ACCESS_FS_EXECUTE;
  const landlock_path_beneath_attr rule{rights, file.get()};
  syscall(SYS_landlock_add_rule, ruleset.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

}  // namespace

std::string why_no_sandbox() {
  if (landlock_version() < 1) {
    return errno == EOPNOTSUPP ? "Landlock is turned off; add it to Linux's boot option `lsm`"
                               : "this system has no Landlock, which came with Linux 5.13, or a container hides it";
  }
  const std::uint32_t action = SECCOMP_RET_ERRNO;
  return syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0 ? "" : "this system has no seccomp filters";
}

Sandbox::Sandbox(const WorkerSettings& settings, int newest_landlock)
    : landlock_(std::min(landlock_version(), newest_landlock)), most_bytes_(settings.sandbox_disk) {
  if (const std::string why = why_no_sandbox(); !why.empty()) throw Error("it cannot confine users' code: {}", why);
  readable_ = readable_in_sandbox(settings);
  filter_ = sandbox_filter(
      {.stops_signals = landlock_ < kLandlockWithScopes, .stops_truncating = landlock_ < kLandlockWithTruncate});
}

std::uint64_t Sandbox::known(std::uint64_t rights) const {
  return rights & ~(landlock_ < 2 ? kRefer : 0) & ~(landlock_ < kLandlockWithTruncate ? kTruncate : 0);
}

Fd Sandbox::ruleset(const fs::path& folder, const std::vector<fs::path>& readable) const {
  const RulesetAttributes handled{known(kAllRights), 0, landlock_ < kLandlockWithScopes ? 0 : kSocketsAndSignals};
  Fd rules(static_cast<int>(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0)));
  if (!rules) throw_errno("make", "a sandbox");
  for (const auto* paths : {&readable_, &readable}) {
    for (const fs::path& path : *paths) allow(rules, path, kReadRights);
  }
  for (const fs::path& device : devices_in_sandbox()) allow(rules, device, known(kWriteRights | kReadRights));
  allow(rules, folder, known(kFolderRights));
  return rules;
}

void Sandbox::enter(const fs::path& folder, const std::vector<fs::path>& readable) const {
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  const Fd rules = ruleset(folder, readable);
  // NVIDIA's driver does not start unless it can name its threads.
  allow(rules, "/proc/self/task", known(kWriteRights));
  const rlimit file_size{most_bytes_, most_bytes_};
  __user_cap_header_struct own{_LINUX_CAPABILITY_VERSION_3, 0};
  const std::array<__user_cap_data_struct, 2> no_capabilities{};
  const sock_fprog program{static_cast<std::uint16_t>(filter_.size() / sizeof(sock_filter)),
                           reinterpret_cast<sock_filter*>(const_cast<char*>(filter_.data()))};
  // Without that flag, older kernels slow a filtered process down by turning its speculation off.
  if (setrlimit(RLIMIT_FSIZE, &file_size) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_capset, &own, no_capabilities.data()) != 0 ||
      syscall(SYS_landlock_restrict_self, rules.get(), 0) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &program) != 0) {
    std::perror("the sandbox cannot be entered");
    _exit(127);
  }
}

Json Sandbox::for_python(const fs::path& folder, int ruleset) const {
  const std::span bytes(reinterpret_cast<const unsigned char*>(filter_.data()), filter_.size());
  return {{"folder", folder.native()},           {"ruleset", ruleset},
          {"write_rights", known(kWriteRights)}, {"filter", fmt::format("{:02x}", fmt::join(bytes, ""))},
          {"seccomp_call", SYS_seccomp},         {"most_file_bytes", most_bytes_}};
}

std::function<std::string(pid_t)> Sandbox::bounds_of(const fs::path& folder) const {
  return [bounds = SandboxBounds(folder, most_bytes_)](pid_t group) { return bounds.excess_of(group); };
}

Environment Sandbox::variables(const fs::path& folder) {
  return {"HOME=" + folder.native(), "TMPDIR=" + folder.native(), "CCACHE_DISABLE=1"};
}

}  // namespace ksweep
