#include "common/net/frames.h"

#include <fmt/core.h>

#include <mutex>

#include "common/base/process.h"

namespace ksweep {

std::shared_ptr<zmq::context_t> shared_context() {
  constexpr int kMostSockets = 8192;
  static std::mutex mutex;
  static std::weak_ptr<zmq::context_t> shared;
  const std::lock_guard lock(mutex);
  auto context = shared.lock();
  if (!context) shared = context = std::make_shared<zmq::context_t>(1, kMostSockets);
  return context;
}

zmq::socket_t make_socket(zmq::context_t& context, zmq::socket_type type) {
  zmq::socket_t socket(context, type);
  socket.set(zmq::sockopt::linger, 0);
  socket.set(zmq::sockopt::maxmsgsize, static_cast<std::int64_t>(kMaxMessageBytes));
  socket.set(zmq::sockopt::tcp_keepalive, 1);
  socket.set(zmq::sockopt::tcp_keepalive_idle, 60);
  return socket;
}

void set_key(zmq::socket_t& socket, int option, const Digest& key) {
  if (zmq_setsockopt(socket.handle(), option, key.bytes.data(), key.bytes.size()) != 0) throw zmq::error_t();
}

std::string local_endpoint(const Fd& directory) {
  return fmt::format("ipc:///proc/self/fd/{}/socket", directory.get());
}

void send_frames(zmq::socket_t& socket, std::initializer_list<std::string_view> frames) {
  for (const std::string_view& frame : frames) {
    const int flags = ZMQ_DONTWAIT | (&frame + 1 == frames.end() ? 0 : ZMQ_SNDMORE);
    while (zmq_send(socket.handle(), frame.data(), frame.size(), flags) < 0 && errno == EINTR) {
    }
  }
}

bool is_readable(zmq::socket_t& socket) {
  int events = 0;
  std::size_t size = sizeof events;
  return zmq_getsockopt(socket.handle(), ZMQ_EVENTS, &events, &size) != 0 || (events & ZMQ_POLLIN) != 0;
}

std::vector<zmq::message_t> receive_frames(zmq::socket_t& socket, std::chrono::milliseconds patience) {
  constexpr std::size_t kMostFrames = 8;
  zmq::pollitem_t item = {socket.handle(), 0, ZMQ_POLLIN, 0};
  if (patience.count() > 0) zmq_poll(&item, 1, patience.count());
  std::vector<zmq::message_t> frames;
  for (bool more = true; more;) {
    zmq::message_t frame;
    if (zmq_msg_recv(frame.handle(), socket.handle(), ZMQ_DONTWAIT) < 0) {
      if (errno == EINTR) continue;
      break;
    }
    more = frame.more();
    if (frames.size() < kMostFrames) frames.push_back(std::move(frame));
  }
  return frames;
}

}  // namespace ksweep
