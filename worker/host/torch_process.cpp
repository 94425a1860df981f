#include "worker/host/torch_process.h"

#include "common/base/text.h"

namespace ksweep {
namespace {

// That the tool may take for its own part of a request.
constexpr double kToolSeconds = 60;

}  // namespace

Helper::Reply TorchProcess::call(const std::string& function, const Json& arguments, double timeout_seconds,
                                 bool freeze) {
  Helper& tool = context_.python("python");
  if (pid_ == 0) {
    const Helper::Reply started =
        tool.call("start", {{"parent", parent_ != nullptr ? parent_->pid_ : 0}}, kToolSeconds);
    if (!started.error.empty()) throw Error("cannot start a Python process: {}", started.error);
    pid_ = started.value;
  }
  const Json request = {{"pid", pid_},
                        {"function", function},
                        {"arguments", arguments},
                        {"seconds", timeout_seconds},
                        {"freeze", freeze}};
  Helper::Reply reply = tool.call_once("call", request, timeout_seconds + kToolSeconds);
  if (reply.error.empty()) {
    const Json answer = std::move(reply.value);
    reply = {.value = answer.value("value", Json()),
             .error = one_line(answer.value("error", "")),
             .log = reply.log + answer.value("log", ""),
             .died = answer.value("died", false),
             .timed_out = answer.value("timed_out", false),
             .signal = answer.value("signal", 0),
             .is_mismatch = answer.value("is_mismatch", false)};
  }
  if (reply.died) pid_ = 0;
  return reply;
}

void TorchProcess::stop() noexcept {
  if (pid_ == 0) return;
  Helper& tool = context_.python("python");
  try {
    if (tool.pid() != 0) tool.call_once("stop", {{"pid", pid_}}, kToolSeconds);
  } catch (const std::exception&) {
    tool.stop();
  }
  pid_ = 0;
}

}  // namespace ksweep
