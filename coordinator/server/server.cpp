#include "coordinator/server/server.h"

#include <sys/eventfd.h>

#include "common/base/process.h"
#include "common/net/envelope.h"
#include "common/net/tick.h"

namespace ksweep {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t kLongestJoin = 4096;

template <class T, class... Kinds>
constexpr bool kAnyOf = (std::is_same_v<T, Kinds> || ...);

void require(const Caller& caller, CallerKind kind) {
  if (caller.kind == kind || caller.kind == CallerKind::owner) return;
  throw Error(
      "a {}'s key may not do that: it is for {}", name_of(caller.kind),
      kind == CallerKind::owner ? "the coordinator's own host and state folder" : fmt::format("{}s", name_of(kind)));
}

}  // namespace

Server::Server(const fs::path& directory, bool closed)
    : directory_(directory), stop_(eventfd(0, EFD_CLOEXEC)), context_(directory, closed) {}

std::string Server::listen(const HostAndPort& address, const std::string& advertised) {
  HostAndPort named = address;
  if (address.host == "0.0.0.0" || address.host == "::") named.host = host_name();
  // A host alone stands for the port that is listened on.
  const bool has_port = advertised.find(':') != std::string::npos && !advertised.ends_with(']');
  if (!advertised.empty()) named = parse_address(has_port ? advertised : advertised + ":0");
  const Digest secret = coordinator_secret(directory_);
  const std::uint16_t port = context_.router.listen(address, secret);
  if (named.port == 0) named.port = port;
  context_.endpoint = {named.text(), public_key_of(secret)};
  return context_.endpoint.address;
}

void Server::run() {
  const auto [messages, handshakes] = context_.router.fds();
  const EventLoop::Handle handles[] = {
      loop_.on_readable(stop_.get(), [this] { loop_.stop(); }),
      loop_.on_readable(messages, [] {}),
      loop_.on_readable(handshakes, [] {}),
      loop_.every(200ms, [this] { progress_is_due_ = true; }),
      loop_.every(tick_period(), [this] { context_.scheduler.tick(); }),
      loop_.every(60s, [this] { context_.store.blobs().drop_stalled(); }),
      loop_.before_waiting([this] { serve(); }),
  };
  loop_.run();
}

void Server::stop() { eventfd_write(stop_.get(), 1); }

// Workers' envelopes have a queue of their own, so that people never wait behind a thousand of them. Under `run`, one
// queue serves both.
void Server::collect() {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  while (collected_bytes_ < kMostBytes) {
    auto incoming = context_.router.receive();
    if (!incoming) return;
    collected_bytes_ += sizeof *incoming + incoming->bytes.size();
    const bool is_workers =
        incoming->key ? context_.authenticator.identify(*incoming->key).kind == CallerKind::worker : context_.closed;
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
  context_.scheduler.tally();
  clients_.tell_progress(std::exchange(progress_is_due_, false));
  context_.store.commit();
  context_.router.flush();
}

// A client's handshake and its request each wait for one of these steps at most.
void Server::serve() {
  context_.router.answer_handshakes();
  collect();
  if (!from_others_.empty()) {
    handle_for_a_turn(from_others_);
    reply();
  }
  handle_for_a_turn(from_workers_);
  context_.router.answer_handshakes();
  context_.scheduler.set_time(unix_seconds());
  const bool has_more = context_.scheduler.settle();
  context_.router.answer_handshakes();
  reply();
  if (has_more || collected_bytes_ > 0 || context_.router.has_input()) loop_.wake();
}

// A handshake happens once, so the key is looked up again for each envelope: a revocation holds on open connections.
void Server::handle(const Router::Incoming& incoming) {
  Request request{incoming.route, 0,
                  incoming.key ? context_.authenticator.identify(*incoming.key) : Caller{CallerKind::owner}};
  const auto deny_access = [&](std::string reason) {
    context_.reply(request, Refusal{std::move(reason), {}, RefusalKind::access_denied});
  };
  if (request.caller.kind == CallerKind::stranger)
    return deny_access("this key was revoked; join again with a new token");
  if (request.caller.kind == CallerKind::joiner && incoming.bytes.size() > kLongestJoin)
    return deny_access("a token only joins");
  Envelope envelope;
  try {
    envelope = open_envelope(incoming.bytes);
  } catch (const Error& error) {
    return deny_access(error.what());
  }
  request.number = envelope.request;
  for (Message& message : envelope.messages) {
    try {
      handle(request, incoming, std::move(message));
    } catch (const UsageError& error) {
      context_.reply(request, Refusal{error.what(), {}, RefusalKind::usage});
    } catch (const Error& error) {
      context_.reply(request, Refusal{error.what()});
    } catch (const fs::filesystem_error& error) {
      context_.reply(request, Refusal{error.what()});
    }
  }
}

void Server::handle(const Request& request, const Router::Incoming& incoming, Message message) {
  const Caller& caller = request.caller;
  std::visit(
      [&]<class T>(T& content) {
        if constexpr (std::is_same_v<T, Join>) {
          if (caller.kind != CallerKind::joiner) throw Error("it takes a token to join");
          clients_.handle(request, *incoming.key, content);
        } else if constexpr (kAnyOf<T, Heartbeat, Finished>) {
          require(caller, CallerKind::worker);
          workers_.handle(request, std::move(content));
        } else if constexpr (kAnyOf<T, GetChunk, Chunk>) {
          require(caller, content.lease != 0 ? CallerKind::worker : CallerKind::user);
          content.lease != 0 ? workers_.handle(request, content) : clients_.handle(request, content);
        } else if constexpr (kAnyOf<T, Missing, Submit, AskSweeps, Cancel, AskWorkers, AskSnapshot, AskCases>) {
          require(caller, CallerKind::user);
          clients_.handle(request, std::move(content));
        } else if constexpr (kAnyOf<T, NewToken, Drain, Revoke, Collect>) {
          require(caller, CallerKind::owner);
          clients_.handle(request, content);
        } else {
          throw Error("that message is not for a coordinator");
        }
      },
      message);
}

}  // namespace ksweep
