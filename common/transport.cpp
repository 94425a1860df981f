#include "common/transport.h"

#include <fcntl.h>

#include <zmq.hpp>

#include "common/error.h"
#include "common/wire.h"

namespace ksweep {

struct Socket::State {
  bool routes = false;
  Fd directory;
  zmq::context_t context;
  zmq::socket_t socket;
};

Socket::Socket(End end, const fs::path& coordinator_directory) : state_(std::make_unique<State>()) {
  constexpr int kQueuedMessages = 65536;
  state_->routes = end == End::coordinator;
  // A socket's path is limited to 107 bytes; through a descriptor, the folder's may be of any length.
  state_->directory = open_file(coordinator_directory, O_PATH | O_DIRECTORY);
  const std::string endpoint = fmt::format("ipc:///proc/self/fd/{}/socket", state_->directory.get());
  zmq::socket_t& socket = state_->socket;
  try {
    socket = zmq::socket_t(state_->context, state_->routes ? zmq::socket_type::router : zmq::socket_type::dealer);
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::sndhwm, kQueuedMessages);
    socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(kMaxMessageBytes));
    if (state_->routes) {
      socket.bind(endpoint);
    } else {
      socket.connect(endpoint);
    }
  } catch (const zmq::error_t& error) {
    throw Error("cannot open the socket in {}: {}", coordinator_directory.native(), error.what());
  }
}

Socket::~Socket() = default;

void Socket::send(Message message, const Peer& peer) {
  const std::string bytes = encode(Envelope{.message = std::move(message)});
  const auto send_frame = [&](const std::string& frame, int flags) {
    while (zmq_send(state_->socket.handle(), frame.data(), frame.size(), flags | ZMQ_DONTWAIT) < 0 && errno == EINTR) {
    }
  };
  if (state_->routes) send_frame(peer, ZMQ_SNDMORE);
  send_frame(bytes, 0);
}

std::optional<Socket::Incoming> Socket::receive(std::chrono::milliseconds patience) {
  zmq::socket_t& socket = state_->socket;
  zmq::pollitem_t item = {socket.handle(), 0, ZMQ_POLLIN, 0};
  while (zmq_poll(&item, 1, patience.count()) > 0) {
    zmq::message_t frame;
    const auto next_frame = [&] {
      while (zmq_msg_recv(frame.handle(), socket.handle(), 0) < 0 && errno == EINTR) {
      }
    };
    next_frame();
    const Peer peer = state_->routes ? frame.to_string() : Peer();
    while (frame.more()) next_frame();
    try {
      auto envelope = decode<Envelope>(frame.to_string_view());
      if (envelope.version != kProtocolVersion && !std::holds_alternative<Refusal>(envelope.message)) {
        throw Error("protocol version {} met version {}; use the same release of ksweep on both sides",
                    envelope.version, kProtocolVersion);
      }
      return Incoming{peer, std::move(envelope.message)};
    } catch (const Error& error) {
      if (!state_->routes) throw;
      send(Refusal{.reason = error.what()}, peer);
    }
  }
  return std::nullopt;
}

int Socket::fd() const { return state_->socket.get(zmq::sockopt::fd); }

}  // namespace ksweep
