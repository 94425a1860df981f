#include "common/helper/helper.h"

#include <poll.h>

#include "common/base/error.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

// False if the frame is not an answer. Users' code may have written it.
bool read_answer(const std::string& frame, Helper::Reply& reply) {
  constexpr int kDeepest = 200;
  const auto limit_depth = [](int depth, Json::parse_event_t /*event*/, const Json& /*value*/) {
    return depth < kDeepest;
  };
  try {
    Json answer = Json::parse(frame, limit_depth);
    reply.error = one_line(answer.value("error", ""));
    reply.log += answer.value("log", "");
    reply.is_not_run = answer.value("is_not_run", false);
    reply.value = std::move(answer["value"]);
    return true;
  } catch (const Json::exception&) {
    return false;
  }
}

}  // namespace

void Helper::spawn() {
  if (process_) return;
  process_ = std::make_unique<Process>(options_);
  is_ready_ = false;
}

void Helper::start() {
  spawn();
  if (is_ready_) return;
  constexpr double kStartSeconds = 300;
  auto process = std::move(process_);
  is_ready_ = process->receive(kStartSeconds).has_value();
  first_output_ = process->take_output();
  if (!is_ready_) {
    const auto lines = split(first_output_, "\n");
    throw Error("{} cannot start: {}",
                options_.command.empty()
                    ? name_
                    : fmt::format("the {} tool of {}", options_.command.back(), options_.command[0]),
                lines.empty() ? "it " + process->ending() : one_line(lines.back()));
  }
  process_ = std::move(process);
}

Helper::Reply Helper::call(const std::string& function, const Json& arguments, double timeout_seconds,
                           std::span<const int> files) {
  const bool fresh = !process_ || !is_ready_ || options_.fork_elsewhere;
  Reply reply = call_once(function, arguments, timeout_seconds, files);
  if (fresh || process_ || reply.timed_out) return reply;
  return call_once(function, arguments, timeout_seconds, files);
}

Helper::Reply Helper::call_once(const std::string& function, const Json& arguments, double timeout_seconds,
                                std::span<const int> files) {
  start();
  process_->thaw();
  process_->share(files);
  process_->send(dump({{"function", function}, {"arguments", arguments}}));
  const auto frame = process_->receive(timeout_seconds);
  if (options_.fork_elsewhere && options_.find_excess && function != "fork") freeze();
  Reply reply{.log = process_->take_output()};
  if (frame && read_answer(*frame, reply)) return reply;
  reply.died = true;
  reply.timed_out = process_->timed_out();
  reply.signal = process_->signalled() ? process_->exit_status() - 128 : 0;
  reply.error = frame             ? name_ + " wrote to a file descriptor that it did not open"
                : reply.timed_out ? fmt::format("no answer within {} s", timeout_seconds)
                                  : fmt::format("{} {}", name_, process_->ending());
  stop();
  return reply;
}

void serve_calls(const std::function<Json(const std::string&, const Json&)>& answer,
                 const std::function<bool(double)>& stays) {
  for (Json reply = Json::object(); write_frame(kChannelFd, dump(reply));) {
    pollfd channel{kChannelFd, POLLIN, 0};
    for (const auto start = Clock::now(); stays && poll(&channel, 1, 20) <= 0;) {
      if (!stays(seconds_since(start))) return;
    }
    const auto frame = read_frame(kChannelFd);
    if (!frame) return;
    try {
      const Json request = parse_json_text(*frame);
      reply = {{"value", answer(request.at("function"), request.at("arguments"))}};
    } catch (const std::exception& error) {
      reply = {{"error", error.what()}};
    }
    std::fflush(nullptr);
  }
}

}  // namespace ksweep
