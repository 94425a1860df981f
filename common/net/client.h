// Requests and their replies, over a link that may break.
#pragma once

#include "common/net/link.h"

namespace ksweep {

class Client {
 public:
  // Runs at least ten times a second while a reply is awaited. It ends the waiting by throwing.
  using Watch = std::function<void()>;

  explicit Client(const Destination& destination, Watch watch = [] {});

  // From now on, a coordinator that is down is waited for, with a line on stderr.
  void persist() { persistent_ = true; }

  // Repeats the request until it is answered. Throws UsageError or Error with a refusal's reason, or with why the
  // coordinator cannot be used.
  Message exchange(const Message& request);

  template <class Reply>
  Reply ask(const Message& request) {
    Message reply = exchange(request);
    if (!std::holds_alternative<Reply>(reply)) throw Error("the coordinator's reply does not fit the request");
    return std::get<Reply>(std::move(reply));
  }

  // For what has no reply. A refusal of it is thrown by the next exchange().
  void post(Message message);

 private:
  std::optional<Message> next_reply();
  void check_connection(double waited_seconds);

  Link link_;
  Watch watch_;
  bool is_local_;
  bool is_joining_;
  bool persistent_ = false;
  bool said_down_ = false;
  std::uint64_t request_ = 1;
};

// Registers a new key with the token's coordinator, and saves it in the folder. A folder that is a member already
// keeps its key and name, and takes only the token's address. A worker waits for a coordinator that is down.
Credentials join_fleet(const fs::path& directory, const Token& token, const Join& as);

// Why a link does not come up, in words for a user.
std::string diagnose(const std::string& place, const Link::Condition& condition);

}  // namespace ksweep
