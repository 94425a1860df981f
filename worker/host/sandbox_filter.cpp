#include "worker/host/sandbox_filter.h"

#include <fcntl.h>
#include <linux/sockios.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

// Linux reads only the low half of an argument that is an `int`.
scmp_arg_cmp has_bits(unsigned position, std::uint64_t value, std::uint64_t mask = UINT32_MAX) {
  return {position, SCMP_CMP_MASKED_EQ, mask, value};
}

scmp_arg_cmp differs(unsigned position, std::uint64_t value) { return {position, SCMP_CMP_NE, value, 0}; }

class FilterBuilder {
 public:
  // Those calls, with spaces between their names, end with that errno. With 0, they succeed and do nothing.
  void answer(std::string_view calls, int error, const std::vector<scmp_arg_cmp>& conditions = {}) {
    for (const std::string_view name : split(calls, " ")) {
      const int call = seccomp_syscall_resolve_name(std::string(name).c_str());
      if (call == __NR_SCMP_ERROR) throw Error("libseccomp is too old to know `{}`", name);
      answer(call, error, conditions);
    }
  }

  void answer(int call, int error, const std::vector<scmp_arg_cmp>& conditions = {}) {
    if (seccomp_rule_add_array(filter_.get(), SCMP_ACT_ERRNO(error), call, conditions.size(), conditions.data()) != 0)
      throw Error("libseccomp refuses a rule for the system call {}", call);
  }

  std::string program() const {
    const Fd file(memfd_create("filter", MFD_CLOEXEC));
    if (seccomp_export_bpf(filter_.get(), file.get()) != 0) throw Error("libseccomp cannot write its filter");
    return read_file(fmt::format("/proc/self/fd/{}", file.get()));
  }

 private:
  std::unique_ptr<void, void (*)(void*)> filter_{seccomp_init(SCMP_ACT_ALLOW), seccomp_release};
};

// NVIDIA's driver needs a Unix socket of its own to listen on. One with datagrams could send without connecting.
void refuse_the_network(FilterBuilder& filter) {
  filter.answer("socket socketpair", EACCES, {differs(0, AF_UNIX)});
  for (const int type : {SOCK_DGRAM, SOCK_RAW}) filter.answer("socket socketpair", EACCES, {has_bits(1, type, 0xf)});
  filter.answer("connect", EACCES);
  filter.answer("io_uring_setup", ENOSYS);
}

// All processes stay in one group, which the runner stops, counts and ends as a whole.
void keep_from_other_processes(FilterBuilder& filter) {
  filter.answer("setsid setpgid", 0);
  filter.answer(
      "ptrace process_vm_readv process_vm_writev pidfd_getfd process_madvise perf_event_open bpf "
      "userfaultfd unshare setns ioprio_set migrate_pages",
      EPERM);
  filter.answer("prlimit64 sched_setscheduler sched_setparam sched_setattr move_pages", EPERM, {differs(0, 0)});
  for (const unsigned position : {0, 1}) filter.answer("setpriority", EPERM, {differs(position, 0)});
  filter.answer("clone", EPERM, {has_bits(0, CLONE_NEWUSER, CLONE_NEWUSER)});
  filter.answer("clone3", ENOSYS);  // whose flags a filter cannot see
  filter.answer("prctl", EPERM, {has_bits(0, PR_SET_DUMPABLE)});
  // These would outlast the job.
  filter.answer(
      "shmget shmat shmctl semget semop semtimedop semctl msgget msgsnd msgrcv msgctl mq_open mq_unlink "
      "add_key keyctl request_key",
      EPERM);
}

// Landlock covers a file's content and name, but not its mode, owner, times or attributes.
void keep_files_as_they_are(FilterBuilder& filter) {
  filter.answer("chmod fchmod fchmodat chown fchown lchown fchownat utime utimes futimesat utimensat", 0);
  filter.answer("setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr fallocate", EOPNOTSUPP);
  // fchmodat2, setxattrat, removexattrat and file_setattr, which an older libseccomp has no names for.
  for (const int call : {452, 463, 466, 469}) filter.answer(call, ENOSYS);
  // The runner must be able to measure and remove every folder.
  for (const mode_t bit : {S_IRUSR, S_IWUSR, S_IXUSR}) {
    filter.answer("mkdir", EPERM, {has_bits(1, 0, bit)});
    filter.answer("mkdirat", EPERM, {has_bits(2, 0, bit)});
    filter.answer("umask", 0, {has_bits(0, bit, bit)});
  }
}

}  // namespace

std::string sandbox_filter(FilterDuties duties) {
  FilterBuilder filter;
  refuse_the_network(filter);
  keep_from_other_processes(filter);
  keep_files_as_they_are(filter);
  if (duties.stops_signals) {
    filter.answer("kill", EPERM, {differs(0, 0)});
    filter.answer("tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal", EPERM);
    for (const int command : {F_SETOWN, F_SETOWN_EX}) filter.answer("fcntl", EPERM, {has_bits(1, command)});
    for (const int request : {FIOSETOWN, SIOCSPGRP}) filter.answer("ioctl", EPERM, {has_bits(1, request)});
  }
  if (duties.stops_truncating) {
    filter.answer("truncate", EACCES);
    filter.answer("openat2", ENOSYS);
    for (const int mode : {O_RDONLY, O_ACCMODE}) {
      filter.answer("open", EACCES, {has_bits(1, O_TRUNC | mode, O_TRUNC | O_ACCMODE)});
      filter.answer("openat", EACCES, {has_bits(2, O_TRUNC | mode, O_TRUNC | O_ACCMODE)});
    }
  }
  return filter.program();
}

}  // namespace ksweep
