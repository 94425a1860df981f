#pragma once

#include <functional>

#include "common/transport.h"
#include "coordinator/inventory/bundle.h"

namespace ksweep {

// A user's connection to a coordinator.
class Client {
 public:
  // Runs between messages and at least ten times a second. It ends the waiting by throwing.
  using Watch = std::function<void()>;

  Client(const fs::path& coordinator_directory, Watch watch)
      : socket_(Socket::End::member, coordinator_directory), watch_(std::move(watch)) {}

  // Sends the blobs that the coordinator lacks.
  void upload(const Bundle& bundle);
  // Returns when the sweep has ended.
  Progress submit_and_wait(const Submit& submit, const std::function<void(const Progress&)>& show);

 private:
  std::optional<Message> next_message();
  std::vector<Digest> missing(const std::vector<Digest>& blobs);

  Socket socket_;
  Watch watch_;
};

}  // namespace ksweep
