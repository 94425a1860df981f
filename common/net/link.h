// A worker's or client's end of a connection to a coordinator.
#pragma once

#include <chrono>

#include "common/model/protocol.h"
#include "common/net/keys.h"

namespace ksweep {

// A coordinator's folder on this host, or its TCP address with the key to use there.
using Destination = std::variant<fs::path, Credentials>;

class Link {
 public:
  // After this long without an answer, a connection counts as dead.
  static constexpr double kSilentSeconds = 10;

  // What has become of the attempts to connect.
  struct Condition {
    bool connected = false;
    bool key_denied = false;
    int connections = 0;        // ever made
    int broken_handshakes = 0;  // in a row, as when what answers has another key
  };

  // Connects in the background, and again whenever the connection breaks.
  explicit Link(const Destination& destination);
  ~Link();

  // For messages to people.
  const std::string& place() const;
  const Condition& condition();

  // Nothing leaves before flush(), and it may be lost even then.
  void send(Message message, std::uint64_t request = 0);
  void flush();
  // Whether all that waits for a flush is Finished messages, and no more than these.
  bool holds_only_outcomes(std::size_t most) const;
  // Throws Error if what comes cannot be read.
  std::optional<Envelope> receive(std::chrono::milliseconds patience = {});
  bool has_input() const;
  // Drops the connection and all that is queued on it, which TCP would take minutes to do after a partition.
  void reconnect();

  // Becomes readable when the socket's state may have changed. It is edge-triggered and a send can consume the edge,
  // so wait only if has_input() is false after the last flush().
  int fd() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ksweep
