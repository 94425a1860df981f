// A coordinator's end of all connections: a Unix socket in its private folder, and perhaps a TCP port under CURVE.
#pragma once

#include "common/model/protocol.h"
#include "common/net/keys.h"

namespace ksweep {

// Names a connection. It says where replies go, never who is asking.
using Route = std::string;

class Router {
 public:
  struct Incoming {
    Route route;
    std::optional<Digest> key;  // that the peer proved to have; none on the Unix socket
    std::string bytes;
  };

  // No TCP handshake completes unless `admits` accepts the peer's public key.
  Router(const fs::path& directory, std::function<bool(const Digest&)> admits);
  ~Router();

  // Returns the port, which the system chooses if it is 0. Throws Error.
  std::uint16_t listen(const HostAndPort& address, const Digest& secret);

  // Nothing leaves before flush(), and it may be lost even then.
  void send(const Route& route, Message message, std::uint64_t request = 0);
  void flush();

  // Answers the handshakes that wait.
  void answer_handshakes();
  std::optional<Incoming> receive();
  bool has_input() const;

  // They are edge-triggered and a send can consume the edge: wait only if has_input() is false after the last flush().
  std::array<int, 2> fds() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ksweep
