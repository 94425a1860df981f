#include "common/base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "common/base/descriptors.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

using Length = std::uint32_t;

// Also for a descriptor that an event loop has made non-blocking.
bool should_retry(int fd, short events) {
  pollfd wanted{fd, events, 0};
  if (errno == EAGAIN) poll(&wanted, 1, -1);
  return errno == EAGAIN || errno == EINTR;
}

bool read_exactly(int fd, char* data, std::size_t size) {
  while (size > 0) {
    const ssize_t got = read(fd, data, size);
    if (got < 0 && should_retry(fd, POLLIN)) continue;
    if (got <= 0) return false;
    data += got;
    size -= got;
  }
  return true;
}

std::vector<char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

// Runs between fork and exec, where only async-signal-safe calls are allowed.
void isolate(const ProcessOptions& options, pid_t parent, const ChildEnds& ends) {
  setpgid(0, 0);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) std::signal(signal, SIG_DFL);
  std::signal(SIGTTOU, SIG_IGN);  // its group is in the terminal's background
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  prctl(PR_SET_PDEATHSIG, options.parent_death_signal);
  if (getppid() != parent) _exit(1);

  if (const int nothing = open("/dev/null", O_RDONLY); nothing >= 0) dup2(nothing, STDIN_FILENO);
  if (ends.output >= 0) dup2(ends.output, STDERR_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  if (!options.stdout_file.empty() &&
      dup2(open(options.stdout_file.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600), STDOUT_FILENO) < 0)
    _exit(127);
  if (options.has_fixed_addresses) personality(ADDR_NO_RANDOMIZE);
  if (options.confine) [&]() noexcept { options.confine(); }();  // NOLINT(bugprone-exception-escape)
  const int files = fcntl(ends.files, F_DUPFD, kFilesFd + 1);
  dup2(ends.channel, kChannelFd);
  fcntl(kChannelFd, F_SETFD, 0);
  closefrom(dup2(files, kFilesFd) < 0 ? kFilesFd : kFilesFd + 1);

  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  if (options.memory_limit > 0) {
    const rlimit memory{options.memory_limit, options.memory_limit};
    setrlimit(RLIMIT_DATA, &memory);
  }
  if (!options.directory.empty() && chdir(options.directory.c_str()) != 0) _exit(127);
}

}  // namespace

bool write_frame(int fd, std::string_view frame) {
  const auto length = static_cast<Length>(frame.size());
  const std::string whole = std::string(reinterpret_cast<const char*>(&length), sizeof length).append(frame);
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t sent = send(fd, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && should_retry(fd, POLLOUT)) continue;
    if (sent < 0) return false;
    rest.remove_prefix(sent);
  }
  return true;
}

std::optional<std::string> read_frame(int fd) {
  Length length = 0;
  if (!read_exactly(fd, reinterpret_cast<char*>(&length), sizeof length) || length > kMaxMessageBytes)
    return std::nullopt;
  std::string frame(length, '\0');
  if (!read_exactly(fd, frame.data(), length)) return std::nullopt;
  return frame;
}

Process::Process(const ProcessOptions& options) : find_excess_(options.find_excess) {
  const bool has_command = !options.body && !options.fork_elsewhere;
  const fs::path program = has_command ? find_program(options.command.at(0)) : fs::path();
  if (has_command && program.empty()) throw Error("cannot run `{}`: no such program", options.command[0]);
  // Python and compilers find their own files by their name, which must hold in the child's folder too.
  std::vector<std::string> command = options.command;
  if (has_command && command[0].find('/') != std::string::npos) command[0] = program;
  const std::vector<char*> arguments = c_strings(command);
  const std::vector<char*> environment = options.environment ? c_strings(*options.environment) : std::vector<char*>();

  std::array<int, 2> pair{};
  const auto split_pair = [&](int result, Fd& own) {
    if (result != 0) throw_errno("start", "a process");
    own = Fd(pair[0]);
    return Fd(pair[1]);
  };
  const auto sockets = [&](int type) { return socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, pair.data()); };
  const Fd child_channel = split_pair(sockets(SOCK_STREAM), channel_);
  const Fd child_files = options.takes_files ? split_pair(sockets(SOCK_SEQPACKET), files_) : Fd();
  const Fd child_output = options.capture_output ? split_pair(pipe2(pair.data(), O_CLOEXEC), output_pipe_) : Fd();
  if (output_pipe_) fcntl(output_pipe_.get(), F_SETFL, O_NONBLOCK);
  const ChildEnds ends{child_channel.get(), child_output.get(), child_files.get()};
  if (options.fork_elsewhere) {
    adopt_from(options.fork_elsewhere(ends));
    return;
  }

  const pid_t parent = getpid();
  pid_ = fork();
  if (pid_ < 0) throw_errno("start", "a process");
  if (pid_ == 0) {
    isolate(options, parent, ends);
    if (options.body) {
      // An exception must not unwind into the copy of the parent's stack.
      [&]() noexcept { options.body(); }();  // NOLINT(bugprone-exception-escape)
      _exit(0);
    }
    execve(program.c_str(), arguments.data(), options.environment ? environment.data() : environ);
    _exit(127);
  }
  setpgid(pid_, pid_);
}

// The process that has forked may be users' code, so the pid counts only if it is of a child in that one's group.
void Process::adopt_from(pid_t group) {
  constexpr int kMilliseconds = 60'000;
  pollfd greeting{channel(), POLLIN, 0};
  while (poll(&greeting, 1, kMilliseconds) < 0 && errno == EINTR) {
  }
  if (recv(channel(), &pid_, sizeof pid_, MSG_DONTWAIT) != sizeof pid_ || pid_ <= 0 || pid_ == group ||
      getpgid(pid_) != group || setpgid(pid_, pid_) != 0)
    throw Error("a Python process has not forked as it was asked to");
}

void Process::share(std::span<const int> descriptors) const { send_descriptors(files_.get(), descriptors); }

bool Process::has_excess() {
  constexpr double kSecondsBetweenLooks = 0.02;
  if (!find_excess_ || status_ || seconds_since(last_look_) < kSecondsBetweenLooks) return false;
  excess_ = find_excess_(pid_);
  last_look_ = Clock::now();
  return !excess_.empty();
}

void Process::read_output() {
  std::array<char, 65536> piece;
  const ssize_t got = read(output_pipe_.get(), piece.data(), piece.size());
  if (got == 0) output_pipe_ = Fd();
  if (got > 0) output_.append(piece.data(), got);
  if (output_.size() > kOutputLimit * 2) {
    dropped_ += output_.size() - kOutputLimit;
    output_.erase(kOutputLimit / 2, output_.size() - kOutputLimit);
  }
}

// Reads what has arrived, waiting a little for it. Returns whether the channel had any.
bool Process::pump(int milliseconds) {
  std::array<pollfd, 2> fds = {{{channel_open_ ? channel() : -1, POLLIN, 0}, {output_pipe_.get(), POLLIN, 0}}};
  if (poll(fds.data(), fds.size(), milliseconds) <= 0) return false;
  if (fds[1].revents != 0) read_output();
  if (fds[0].revents == 0) return false;
  std::array<char, 65536> piece;
  const ssize_t got = read(channel(), piece.data(), piece.size());
  if (got > 0) inbox_.append(piece.data(), got);
  if ((got <= 0 && errno != EINTR) || got == 0 || inbox_.size() > kMaxMessageBytes) channel_open_ = false;
  return got > 0;
}

std::optional<std::string> Process::take_frame() {
  Length length = 0;
  if (inbox_.size() < sizeof length) return std::nullopt;
  std::memcpy(&length, inbox_.data(), sizeof length);
  if (inbox_.size() - sizeof length < length) return std::nullopt;
  std::string frame = inbox_.substr(sizeof length, length);
  inbox_.erase(0, sizeof length + length);
  return frame;
}

std::optional<std::string> Process::receive(double timeout_seconds) {
  const auto start = Clock::now();
  while (true) {
    if (has_excess()) {
      kill();
      return std::nullopt;
    }
    if (auto frame = take_frame()) return frame;
    if (status_) return std::nullopt;
    // The channel's closing usually announces the end, but a grandchild can keep it open.
    if (!pump(channel_open_ ? 50 : 1) && !running()) {
      while (pump(0)) {
      }
    } else if (seconds_since(start) > timeout_seconds) {
      timed_out_ = true;
      kill();
    }
  }
}

bool Process::finish(double timeout_seconds) {
  while (receive(timeout_seconds)) {
  }
  return status_ == 0 && excess_.empty();
}

bool Process::running() {
  if (status_) return false;
  siginfo_t info{};
  if (waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0) return true;
  kill();
  return false;
}

void Process::kill() {
  if (status_) return;
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  status_ = status;
}

void Process::freeze() {
  if (status_ || std::exchange(is_frozen_, true)) return;
  ::kill(-pid_, SIGSTOP);
  ::kill(pid_, SIGSTOP);
  siginfo_t info{};
  while (waitid(P_PID, pid_, &info, WSTOPPED | WEXITED | WNOWAIT) < 0 && errno == EINTR) {
  }
}

void Process::thaw() {
  if (!status_ && std::exchange(is_frozen_, false)) ::kill(-pid_, SIGCONT);
}

bool Process::signalled() const { return WIFSIGNALED(status_.value_or(0)); }

int Process::exit_status() const {
  return signalled() ? 128 + WTERMSIG(status_.value_or(0)) : WEXITSTATUS(status_.value_or(0));
}

std::string Process::ending() const {
  if (!excess_.empty()) return "was ended by the sandbox, as it " + excess_;
  const int status = status_.value_or(0);
  if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  if (name == nullptr) return fmt::format("was killed by signal {}", WTERMSIG(status));
  return fmt::format("was killed by SIG{} ({})", name, sigdescr_np(WTERMSIG(status)));
}

std::string Process::take_output() {
  if (output_pipe_) read_output();
  if (output_.size() > kOutputLimit || dropped_ > 0) {
    const std::size_t excess = output_.size() - kOutputLimit;
    output_.replace(kOutputLimit / 2, excess, fmt::format("\n[{} bytes left out]\n", dropped_ + excess));
  }
  dropped_ = 0;
  return std::exchange(output_, {});
}

void adopt_orphans() { prctl(PR_SET_CHILD_SUBREAPER, 1); }

bool kill_listed_children(std::string_view list, std::span<const pid_t> spared) {
  bool found = false;
  const char* start = std::to_address(list.begin());
  const char* end = start + list.size();
  pid_t pid = 0;
  // Each number is followed by a space; one without was cut short by the end of the buffer.
  for (auto next = std::from_chars(start, end, pid); next.ec == std::errc{} && next.ptr != end;
       next = std::from_chars(next.ptr + 1, end, pid)) {
    const bool is_thread = tgkill(pid, pid, 0) != 0 && errno == ESRCH;
    if (is_thread || std::ranges::count(spared, pid) > 0) continue;
    found = true;
    kill(pid, SIGKILL);
    waitpid(pid, nullptr, 0);
  }
  return found;
}

void kill_children(std::span<const pid_t> spared) {
  siginfo_t any{};
  if (waitid(P_ALL, 0, &any, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0 && errno == ECHILD) return;
  for (bool found = true; found;) {
    std::array<char, 16384> list;
    const Fd fd(open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC));
    const std::size_t size = std::max<ssize_t>(0, read(fd.get(), list.data(), list.size()));
    found = kill_listed_children({list.data(), size}, spared);
  }
}

fs::path find_program(const std::string& name) {
  const auto runnable = [](const fs::path& path) { return access(path.c_str(), X_OK) == 0 && !fs::is_directory(path); };
  if (name.find('/') != std::string::npos) return runnable(name) ? fs::absolute(name) : fs::path();
  const char* path = std::getenv("PATH");
  for (const std::string_view directory : split(path != nullptr ? path : "/usr/bin:/bin", ":")) {
    if (const fs::path candidate = fs::path(directory) / name; runnable(candidate)) return fs::absolute(candidate);
  }
  return {};
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::vector<std::string> current_environment() {
  std::vector<std::string> variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  return variables;
}

}  // namespace ksweep
