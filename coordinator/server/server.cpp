#include "coordinator/server/server.h"

#include <sys/eventfd.h>

#include "common/process.h"
#include "common/text.h"

namespace ksweep {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLongestJoin = 4096;

template <class T, class... Kinds>
constexpr bool kAnyOf = (std::is_same_v<T, Kinds> || ...);

void require(const Caller& caller, Rank rank) {
  if (caller.rank == rank || caller.rank == Rank::owner) return;
  throw Error("a {}'s key may not do that: it is for {}", name_of(caller.rank),
              rank == Rank::owner ? "the coordinator's own host and state folder" : fmt::format("{}s", name_of(rank)));
}

}  // namespace

Server::Server(const fs::path& directory, bool closed)
    : directory_(directory), stop_(eventfd(0, EFD_CLOEXEC)), office_(directory, closed) {}

std::string Server::listen(const HostAndPort& address, const std::string& advertised) {
  HostAndPort named = address;
  if (address.host == "0.0.0.0" || address.host == "::") named.host = host_name();
  // A host alone stands for the port that is listened on.
  const bool has_port = advertised.find(':') != std::string::npos && !advertised.ends_with(']');
  if (!advertised.empty()) named = parse_address(has_port ? advertised : advertised + ":0");
  const Digest secret = coordinator_secret(directory_);
  const std::uint16_t port = office_.router.listen(address, secret);
  if (named.port == 0) named.port = port;
  office_.door = {named.text(), public_key_of(secret)};
  return office_.door.address;
}

void Server::run() {
  const auto [messages, handshakes] = office_.router.fds();
  const EventLoop::Handle handles[] = {
      loop_.on_readable(stop_.get(), [this] { loop_.stop(); }),
      loop_.on_readable(messages, [] {}),
      loop_.on_readable(handshakes, [] {}),
      loop_.every(200ms, [this] { progress_is_due_ = true; }),
      loop_.every(1s, [this] { office_.scheduler.tick(); }),
      loop_.every(60s, [this] { office_.store.blobs().drop_stalled(); }),
      loop_.before_waiting([this] { serve(); }),
  };
  loop_.run();
}

void Server::stop() { eventfd_write(stop_.get(), 1); }

// Workers' envelopes have a line of their own, so that people never wait behind a thousand of them. Under `run`, one
// line serves both.
void Server::collect() {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  while (collected_bytes_ < kMostBytes) {
    auto incoming = office_.router.receive();
    if (!incoming) return;
    collected_bytes_ += sizeof *incoming + incoming->bytes.size();
    const bool is_workers =
        incoming->key ? office_.doorkeeper.identify(*incoming->key).rank == Rank::worker : office_.closed;
    (is_workers ? from_workers_ : from_others_).push_back(std::move(*incoming));
  }
}

void Server::handle_for_a_turn(std::deque<Router::Incoming>& line) {
  constexpr double kTurnSeconds = 0.004;
  for (const auto start = Clock::now(); !line.empty() && seconds_since(start) < kTurnSeconds; line.pop_front()) {
    collected_bytes_ -= sizeof line.front() + line.front().bytes.size();
    handle(line.front());
  }
}

// One commit covers all messages of a turn, and nothing is sent before it.
void Server::reply() {
  office_.scheduler.tally();
  clients_.tell_progress(std::exchange(progress_is_due_, false));
  office_.store.commit();
  office_.router.flush();
}

// A client's handshake and its request each wait for one of these steps at most.
void Server::serve() {
  office_.router.answer_handshakes();
  collect();
  if (!from_others_.empty()) {
    handle_for_a_turn(from_others_);
    reply();
  }
  handle_for_a_turn(from_workers_);
  office_.router.answer_handshakes();
  office_.scheduler.set_time(unix_seconds());
  const bool has_more = office_.scheduler.settle();
  office_.router.answer_handshakes();
  reply();
  if (has_more || collected_bytes_ > 0 || office_.router.has_input()) loop_.wake();
}

// A handshake happens once, so the key is looked up again for each envelope: a revocation holds on open connections.
void Server::handle(const Router::Incoming& incoming) {
  Request request{incoming.route, 0, incoming.key ? office_.doorkeeper.identify(*incoming.key) : Caller{Rank::owner}};
  const auto shut_out = [&](std::string reason) {
    office_.reply(request, Refusal{std::move(reason), {}, Ground::shut_out});
  };
  if (request.caller.rank == Rank::stranger) return shut_out("this key was revoked; join again with a new token");
  if (request.caller.rank == Rank::joiner && incoming.bytes.size() > kLongestJoin)
    return shut_out("a token only joins");
  Envelope envelope;
  try {
    envelope = open_envelope(incoming.bytes);
  } catch (const Error& error) {
    return shut_out(error.what());
  }
  request.number = envelope.request;
  for (Message& message : envelope.messages) {
    try {
      handle(request, incoming, std::move(message));
    } catch (const UsageError& error) {
      office_.reply(request, Refusal{error.what(), {}, Ground::usage});
    } catch (const Error& error) {
      office_.reply(request, Refusal{error.what()});
    } catch (const fs::filesystem_error& error) {
      office_.reply(request, Refusal{error.what()});
    }
  }
}

void Server::handle(const Request& request, const Router::Incoming& incoming, Message message) {
  const Caller& caller = request.caller;
  std::visit(
      [&]<class T>(T& content) {
        if constexpr (std::is_same_v<T, Join>) {
          if (caller.rank != Rank::joiner) throw Error("it takes a token to join");
          clients_.handle(request, *incoming.key, content);
        } else if constexpr (kAnyOf<T, Heartbeat, Finished>) {
          require(caller, Rank::worker);
          workers_.handle(request, std::move(content));
        } else if constexpr (kAnyOf<T, GetChunk, Chunk>) {
          require(caller, content.lease != 0 ? Rank::worker : Rank::user);
          content.lease != 0 ? workers_.handle(request, content) : clients_.handle(request, content);
        } else if constexpr (kAnyOf<T, Missing, Submit, AskSweeps, Cancel, AskWorkers, AskSnapshot, AskCases>) {
          require(caller, Rank::user);
          clients_.handle(request, std::move(content));
        } else if constexpr (kAnyOf<T, NewToken, Drain, Revoke, Collect>) {
          require(caller, Rank::owner);
          clients_.handle(request, content);
        } else {
          throw Error("that message is not for a coordinator");
        }
      },
      message);
}

}  // namespace ksweep
