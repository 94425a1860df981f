#include "worker/host/torch_process.h"

namespace ksweep {

Helper::Reply TorchProcess::call(const std::string& function, const Json& arguments, double timeout_seconds,
                                 bool freeze, std::span<const int> files) {
  if (parent_ != nullptr && !is_running()) {
    try {
      helper_.start();
      parent_->helper_.freeze();
    } catch (const Error& error) {
      // The parent has run users' code.
      parent_->stop();
      return {.error = error.what(), .died = true};
    }
  }
  Helper::Reply reply = helper_.call(function, arguments, timeout_seconds, files);
  if (freeze) helper_.freeze();
  return reply;
}

}  // namespace ksweep
