#pragma once

#include "common/helper/helper.h"
#include "worker/host/job_context.h"

namespace ksweep {

// A Python process that has torch imported, in which users' code may do anything. It is a fork of the runner's `python`
// tool or of another such process, so it starts in milliseconds.
class TorchProcess {
 public:
  // `parent` must outlive it.
  explicit TorchProcess(JobContext& context, TorchProcess* parent = nullptr)
      : parent_(parent), helper_(context.python_fork("python", parent != nullptr ? &parent->helper_ : nullptr)) {}
  TorchProcess(const TorchProcess&) = delete;

  // `function` is one of worker/python, as in `tracer.trace`. The process is started if it is not running. With
  // `freeze`, its threads stand still until the next call. Throws Error if torch cannot be imported.
  Helper::Reply call(const std::string& function, const Json& arguments, double timeout_seconds, bool freeze = false,
                     std::span<const int> files = {});
  bool is_running() const { return helper_.pid() != 0; }
  void stop() { helper_.stop(); }

 private:
  TorchProcess* parent_;
  Helper helper_;
};

}  // namespace ksweep
