#include "common/net/link.h"

#include <fcntl.h>

#include <atomic>

#include "common/net/envelope.h"
#include "common/net/frames.h"

namespace ksweep {

struct Link::State {
  std::string place;
  std::string endpoint;
  Fd directory;
  std::shared_ptr<zmq::context_t> context = shared_context();
  zmq::socket_t monitor = make_socket(*context, zmq::socket_type::pair);
  zmq::socket_t socket = make_socket(*context, zmq::socket_type::dealer);
  OutgoingMessages unsent;
  std::size_t unsent_outcomes = 0;
  std::size_t unsent_others = 0;
  Condition condition;
};

Link::Link(const Destination& destination) : state_(std::make_unique<State>()) {
  static std::atomic<unsigned> serial = 0;
  zmq::socket_t& socket = state_->socket;
  try {
    if (const auto* credentials = std::get_if<Credentials>(&destination)) {
      state_->place = credentials->endpoint.address;
      state_->endpoint = "tcp://" + state_->place;
      socket.set(zmq::sockopt::ipv6, state_->place.starts_with('['));
      set_key(socket, ZMQ_CURVE_SERVERKEY, credentials->endpoint.key);
      set_key(socket, ZMQ_CURVE_PUBLICKEY, public_key_of(credentials->secret));
      set_key(socket, ZMQ_CURVE_SECRETKEY, credentials->secret);
    } else {
      state_->place = std::get<fs::path>(destination).parent_path();
      state_->directory = open_file(make_private_directory(std::get<fs::path>(destination)), O_PATH | O_DIRECTORY);
      state_->endpoint = local_endpoint(state_->directory);
    }
    socket.set(zmq::sockopt::reconnect_ivl, 50);
    socket.set(zmq::sockopt::reconnect_ivl_max, 500);
    const std::string events = fmt::format("inproc://events-{}", serial++);
    zmq_socket_monitor(socket.handle(), events.c_str(),
                       ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED | ZMQ_EVENT_HANDSHAKE_FAILED_AUTH |
                           ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL | ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL);
    state_->monitor.connect(events);
    socket.connect(state_->endpoint);
  } catch (const zmq::error_t& error) {
    throw Error("cannot connect to {}: {}", state_->place, error.what());
  }
}

// ZeroMQ's thread would block on an event that nobody is left to read.
Link::~Link() { zmq_socket_monitor(state_->socket.handle(), nullptr, 0); }

const std::string& Link::place() const { return state_->place; }

const Link::Condition& Link::condition() {
  Condition& condition = state_->condition;
  for (auto frames = receive_frames(state_->monitor); !frames.empty(); frames = receive_frames(state_->monitor)) {
    std::uint16_t event = 0;
    std::memcpy(&event, frames[0].data(), sizeof event);
    condition.connected = event == ZMQ_EVENT_HANDSHAKE_SUCCEEDED;
    if (condition.connected) {
      ++condition.connections;
      condition.broken_handshakes = 0;
    } else if (event == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH) {
      condition.key_denied = true;
    } else if (event != ZMQ_EVENT_DISCONNECTED) {
      ++condition.broken_handshakes;
    }
  }
  return condition;
}

void Link::send(Message message, std::uint64_t request) {
  ++(std::holds_alternative<Finished>(message) ? state_->unsent_outcomes : state_->unsent_others);
  state_->unsent.add(std::move(message), request);
}

bool Link::holds_only_outcomes(std::size_t most) const {
  return state_->unsent_others == 0 && state_->unsent_outcomes <= most;
}

void Link::flush() {
  state_->unsent_outcomes = state_->unsent_others = 0;
  for (const std::string& frame : state_->unsent.take()) send_frames(state_->socket, {frame});
}

std::optional<Envelope> Link::receive(std::chrono::milliseconds patience) {
  const auto frames = receive_frames(state_->socket, patience);
  if (frames.empty()) return std::nullopt;
  return open_envelope(frames[0].to_string_view());
}

bool Link::has_input() const { return is_readable(state_->socket); }

void Link::reconnect() {
  zmq_disconnect(state_->socket.handle(), state_->endpoint.c_str());
  condition();
  state_->condition.connected = false;
  while (zmq_connect(state_->socket.handle(), state_->endpoint.c_str()) != 0 && errno == EINTR) {
  }
}

int Link::fd() const { return state_->socket.get(zmq::sockopt::fd); }

}  // namespace ksweep
