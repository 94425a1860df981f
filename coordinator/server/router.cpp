#include "coordinator/server/router.h"

#include <fcntl.h>
#include <netdb.h>

#include "common/net/envelope.h"
#include "common/net/frames.h"

namespace ksweep {
namespace {

constexpr int kEnforceDomain = 93;  // ZMQ_ZAP_ENFORCE_DOMAIN: without a handler, admit nobody
constexpr std::string_view kLocal = "local";
constexpr std::string_view kFleet = "fleet";

// ZeroMQ binds only to numbers.
std::string numeric_host(const std::string& host) {
  addrinfo* list = nullptr;
  const addrinfo wanted{.ai_family = host.find(':') == std::string::npos ? AF_INET : AF_INET6};
  if (const int code = getaddrinfo(host.c_str(), nullptr, &wanted, &list); code != 0)
    throw Error("cannot listen on {}: {}", host, gai_strerror(code));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(list, freeaddrinfo);
  std::array<char, NI_MAXHOST> number{};
  getnameinfo(list->ai_addr, list->ai_addrlen, number.data(), number.size(), nullptr, 0, NI_NUMERICHOST);
  return number.data();
}

}  // namespace

struct Router::State {
  std::function<bool(const Digest&)> admits;
  Fd directory;
  zmq::context_t context;  // its own, as a context has one ZAP handler
  zmq::socket_t handshakes = make_socket(context, zmq::socket_type::rep);
  zmq::socket_t socket = make_socket(context, zmq::socket_type::router);
  std::unordered_map<Route, OutgoingMessages> unsent;
};

Router::Router(const fs::path& directory, std::function<bool(const Digest&)> admits)
    : state_(std::make_unique<State>(std::move(admits), open_file(directory, O_PATH | O_DIRECTORY))) {
  try {
    const int yes = 1;
    state_->handshakes.set(zmq::sockopt::rcvhwm, 0);
    state_->handshakes.bind("inproc://zeromq.zap.01");
    if (zmq_setsockopt(state_->socket.handle(), kEnforceDomain, &yes, sizeof yes) != 0) throw zmq::error_t();
    state_->socket.set(zmq::sockopt::zap_domain, kLocal);
    state_->socket.bind(local_endpoint(state_->directory));
  } catch (const zmq::error_t& error) {
    throw Error("cannot open the socket in {}: {}", directory.native(), error.what());
  }
}

Router::~Router() = default;

// Options apply to the binds that follow them, so the Unix socket keeps its own.
std::uint16_t Router::listen(const HostAndPort& address, const Digest& secret) {
  constexpr int kPendingConnections = 4096;
  const std::string numeric = HostAndPort{numeric_host(address.host), address.port}.text();
  zmq::socket_t& socket = state_->socket;
  try {
    socket.set(zmq::sockopt::zap_domain, kFleet);
    socket.set(zmq::sockopt::curve_server, true);
    set_key(socket, ZMQ_CURVE_SECRETKEY, secret);
    socket.set(zmq::sockopt::ipv6, numeric.starts_with('['));
    socket.set(zmq::sockopt::backlog, kPendingConnections);
    socket.bind("tcp://" + numeric);
  } catch (const zmq::error_t& error) {
    throw Error("cannot listen on {}: {}", address.text(), error.what());
  }
  const std::string bound = socket.get(zmq::sockopt::last_endpoint);
  return std::stoi(bound.substr(bound.rfind(':') + 1));
}

void Router::send(const Route& route, Message message, std::uint64_t request) {
  state_->unsent[route].add(std::move(message), request);
}

void Router::flush() {
  for (auto& [route, bag] : std::exchange(state_->unsent, {})) {
    for (const std::string& frame : bag.take()) send_frames(state_->socket, {route, frame});
  }
}

// ZeroMQ's RFC 27: version, request, domain, address, routing id, mechanism, and for CURVE the public key.
void Router::answer_handshakes() {
  zmq::socket_t& handshakes = state_->handshakes;
  for (auto asked = receive_frames(handshakes); !asked.empty(); asked = receive_frames(handshakes)) {
    const std::string_view domain = asked.at(2).to_string_view();
    const std::string_view mechanism = asked.at(5).to_string_view();
    std::string identity;
    if (domain == kLocal && mechanism == "NULL") {
      identity = kLocal;
    } else if (Digest key; domain == kFleet && mechanism == "CURVE" && asked.at(6).size() == key.bytes.size()) {
      std::memcpy(key.bytes.data(), asked[6].data(), key.bytes.size());
      if (state_->admits(key)) identity = key.hex();
    }
    send_frames(handshakes, {"1.0", asked[1].to_string_view(), identity.empty() ? "400" : "200", "", identity, ""});
  }
}

std::optional<Router::Incoming> Router::receive() {
  for (auto frames = receive_frames(state_->socket); !frames.empty(); frames = receive_frames(state_->socket)) {
    const char* identity = frames.size() == 2 ? zmq_msg_gets(frames[1].handle(), "User-Id") : nullptr;
    if (identity == nullptr) continue;
    const auto key = Digest::from_hex(identity);
    if (key || identity == kLocal) return Incoming{frames[0].to_string(), key, frames[1].to_string()};
  }
  return std::nullopt;
}

bool Router::has_input() const { return is_readable(state_->socket) || is_readable(state_->handshakes); }

std::array<int, 2> Router::fds() const {
  return {state_->socket.get(zmq::sockopt::fd), state_->handshakes.get(zmq::sockopt::fd)};
}

}  // namespace ksweep
