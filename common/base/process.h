// Child processes that never outlive their owner.
#pragma once

#include <chrono>
#include <csignal>
#include <functional>
#include <vector>

#include "common/base/files.h"

namespace ksweep {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

// For what must hold across restarts, such as a deadline.
inline double unix_seconds() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

// In a child, the socket to its parent. Replies travel here, where nothing that is printed can be mistaken for one.
constexpr int kChannelFd = 3;

// The bound on one frame, and on one message over the network.
constexpr std::size_t kMaxMessageBytes = std::size_t{256} << 20;

// A frame is a 32-bit length and that many bytes. Both return nothing or false once the other end is gone.
bool write_frame(int fd, std::string_view frame);
std::optional<std::string> read_frame(int fd);

// The descriptors that become a child's channel, its stdout and stderr, and its socket for files.
struct ChildEnds {
  int channel = -1;
  int output = -1;
  int files = -1;
};

struct ProcessOptions {
  std::vector<std::string> command;
  std::function<void()> body;  // runs in a fork instead of a command; for a parent with one thread
  fs::path directory;
  std::optional<std::vector<std::string>> environment;  // by default the parent's
  bool capture_output = true;
  fs::path stdout_file;  // for a command's output that must be kept whole
  std::uint64_t memory_limit = 0;
  int parent_death_signal = SIGKILL;
  bool takes_files = false;
  bool has_fixed_addresses = false;
  // In place of a command: has another child fork twice, and returns that child's pid. The orphan first writes its own
  // pid to its channel. It needs adopt_orphans().
  std::function<pid_t(const ChildEnds&)> fork_elsewhere;
  std::function<void()> confine;  // runs in the child, before its command or body
  // Is asked now and then while the child is waited for. An answer, as in "had too many threads", ends the child.
  std::function<std::string(pid_t group)> find_excess;
};

// A child in a process group of its own. It inherits no descriptor but its ChildEnds.
class Process {
 public:
  // Of what a child prints, the first and the last half of this many bytes are kept.
  static constexpr std::size_t kOutputLimit = std::size_t{1} << 20;

  explicit Process(const ProcessOptions& options);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process() { kill(); }

  pid_t pid() const { return pid_; }
  int channel() const { return channel_.get(); }
  bool send(std::string_view frame) { return write_frame(channel(), frame); }
  // For take_descriptor() in the child.
  void share(std::span<const int> descriptors) const;

  // Waits for the next frame. Without one the child has ended, or has been killed for taking too long.
  std::optional<std::string> receive(double timeout_seconds);
  // Waits for the end, and kills the child if it takes too long. Returns whether it exited with status 0.
  bool finish(double timeout_seconds);
  // Ends the whole group and reaps the child.
  void kill();
  bool running();

  // Stops and continues the whole group.
  void freeze();
  void thaw();

  bool timed_out() const { return timed_out_; }
  bool signalled() const;
  // As a shell gives it: 128 and the number of a signal that ended it.
  int exit_status() const;
  // "exited with status 1", "was killed by SIGSEGV (Segmentation fault)".
  std::string ending() const;
  std::string take_output();

 private:
  void adopt_from(pid_t group);
  bool pump(int milliseconds);
  bool has_excess();
  void read_output();
  std::optional<std::string> take_frame();

  pid_t pid_ = 0;
  Fd channel_;
  Fd output_pipe_;
  Fd files_;
  std::function<std::string(pid_t)> find_excess_;
  Clock::time_point last_look_ = Clock::now();
  std::string excess_;
  bool is_frozen_ = false;
  bool channel_open_ = true;
  std::string inbox_;
  std::string output_;
  std::uint64_t dropped_ = 0;
  std::optional<int> status_;
  bool timed_out_ = false;
};

// Makes this process the parent of its descendants' orphans, so that kill_children() reaches those that left their
// group.
void adopt_orphans();
// Kills and reaps all children but those spared, until none is left. Safe in a signal handler.
void kill_children(std::span<const pid_t> spared = {});

// One pass of that, over the text of /proc/thread-self/children. gVisor also lists the children's threads there, which
// are passed over. Returns whether it killed any child.
bool kill_listed_children(std::string_view list, std::span<const pid_t> spared);

// Looks a program up as a shell would. Empty if there is none.
fs::path find_program(const std::string& name);
std::vector<std::string> current_environment();
std::string host_name();

}  // namespace ksweep
