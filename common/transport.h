// Messages over ZeroMQ, through a Unix socket in the coordinator's private folder.
#pragma once

#include <chrono>
#include <memory>

#include "common/files.h"
#include "common/protocol.h"

namespace ksweep {

// Names a connection at the coordinator's end. Empty at the other.
using Peer = std::string;

class Socket {
 public:
  enum class End : std::uint8_t { coordinator, member };

  struct Incoming {
    Peer peer;
    Message message;
  };

  Socket(End end, const fs::path& coordinator_directory);
  ~Socket();

  // Never blocks, and drops the message where the peer is gone or far behind: a send is not a delivery.
  void send(Message message, const Peer& peer = {});

  // The next message, if one comes in time. The coordinator's end answers one that it cannot read with a Refusal and
  // goes on; the other end throws Error.
  std::optional<Incoming> receive(std::chrono::milliseconds patience = {});

  // Becomes readable when the socket's state may have changed. It is edge-triggered and a send can consume the edge,
  // so call receive() until it gives nothing before every wait.
  int fd() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ksweep
