#pragma once

#include "common/base/process.h"
#include "common/codec/json.h"

namespace ksweep {

// A warm child process that answers calls, started when it is first needed. It sends one frame when it is ready. Then
// it answers each `{function, arguments}` with `{value}` or `{error, log}`.
class Helper {
 public:
  struct Reply {
    Json value;
    std::string error;  // empty if all went well
    std::string log;
    bool died = false;
    bool timed_out = false;
    int signal = 0;           // that it died of
    bool is_not_run = false;  // the cause is not in users' code, but in what this host lacks or ksweep does not know
  };

  // `name` is its subject in messages, as in "Python exited with status 1".
  Helper(std::string name, ProcessOptions options) : name_(std::move(name)), options_(std::move(options)) {
    options_.takes_files = true;
  }

  // A process that dies after it has served others is replaced, and the call is made again before it is blamed. A fork
  // serves only one job, and gets no second try. `files` are for take_descriptor(). Throws Error if it cannot start.
  Reply call(const std::string& function, const Json& arguments, double timeout_seconds,
             std::span<const int> files = {});
  Reply call_once(const std::string& function, const Json& arguments, double timeout_seconds,
                  std::span<const int> files = {});
  // Starts the process, and does not wait until it is ready.
  void spawn();
  void start();
  // What it had printed by the time it was ready.
  const std::string& first_output() const { return first_output_; }
  void stop() { process_.reset(); }
  // Until the next call. A confined fork is frozen after each call but `fork`.
  void freeze() {
    if (process_) process_->freeze();
  }

  // 0 if it is not running.
  pid_t pid() const { return process_ ? process_->pid() : 0; }

 private:
  std::string name_;
  ProcessOptions options_;
  std::string first_output_;
  std::unique_ptr<Process> process_;
  bool is_ready_ = false;  // whether that process has sent its first frame
};

// The child's side, in C++. Between calls it asks `stays` now and then, with the seconds since the last one.
void serve_calls(const std::function<Json(const std::string& function, const Json& arguments)>& answer,
                 const std::function<bool(double idle_seconds)>& stays = {});

}  // namespace ksweep
