#include "common/net/client.h"

#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace ksweep {
namespace {

constexpr double kSecondsToConnect = 5;
constexpr double kSecondsToAnswer = 300;
constexpr int kHandshakes = 4;

}  // namespace

std::string diagnose(const std::string& place, const Link::Condition& condition) {
  if (condition.key_denied)
    return fmt::format("the coordinator at {} does not know this key: it was revoked; join again with a new token",
                       place);
  if (condition.broken_handshakes >= kHandshakes)
    return fmt::format(
        "what answers at {} is not the coordinator that issued the token: it has another key, or hangs up", place);
  return fmt::format("no coordinator answers at {}", place);
}

Client::Client(const Destination& destination, Watch watch)
    : link_(destination),
      watch_(std::move(watch)),
      is_local_(std::holds_alternative<fs::path>(destination)),
      is_joining_(!is_local_ && std::get<Credentials>(destination).name.empty()) {}

void Client::post(Message message) {
  link_.send(std::move(message), request_);
  link_.flush();
}

std::optional<Message> Client::next_reply() {
  auto envelope = link_.receive(std::chrono::milliseconds(50));
  if (!envelope || envelope->messages.empty() || (envelope->request != request_ && envelope->request != 0))
    return std::nullopt;
  if (const auto* refusal = std::get_if<Refusal>(&envelope->messages.front())) {
    ++request_;
    if (refusal->kind == RefusalKind::usage) throw UsageError("{}", one_line(refusal->reason));
    throw Error("the coordinator refused: {}", one_line(refusal->reason));
  }
  return std::move(envelope->messages.front());
}

void Client::check_connection(double waited_seconds) {
  const Link::Condition& condition = link_.condition();
  if (condition.key_denied && is_joining_)
    throw UsageError("the token is wrong or revoked: the coordinator at {} does not know it; ask for a new one",
                     link_.place());
  // A tunnel with nothing behind it looks like another coordinator, so a member that waits keeps trying.
  const bool is_stranger = !is_local_ && condition.connections == 0 && condition.broken_handshakes >= kHandshakes;
  if (condition.key_denied || (is_stranger && (is_joining_ || !persistent_)))
    throw Error("{}", diagnose(link_.place(), condition));
  if (waited_seconds < kSecondsToConnect) return;
  if (persistent_) {
    if (!condition.connected && !std::exchange(said_down_, true))
      log_line("{}; still trying", diagnose(link_.place(), condition));
  } else if (condition.connections == 0 || waited_seconds > kSecondsToAnswer) {
    throw Error("{}{}", diagnose(link_.place(), condition),
                is_local_ ? "; start `ksweep serve` on that state folder, or use `ksweep login`" : "");
  }
}

Message Client::exchange(const Message& request) {
  const auto start = Clock::now();
  auto sent = start;
  double patience = Link::kSilentSeconds;
  // What is sent while the link is down waits for the next connection; what was on a broken one is lost.
  int connection = link_.condition().connections + (link_.condition().connected ? 0 : 1);
  post(request);
  while (true) {
    watch_();
    if (auto reply = next_reply()) {
      ++request_;
      if (std::exchange(said_down_, false)) log_line("the coordinator is back");
      return std::move(*reply);
    }
    check_connection(seconds_since(start));
    const Link::Condition& condition = link_.condition();
    if (condition.connections > connection) {
      connection = condition.connections;
    } else if (!is_local_ && seconds_since(sent) > patience) {
      // The network may be slow rather than broken, so each connection gets longer than the one before.
      if (condition.connected) patience *= 2;
      link_.reconnect();
      connection = condition.connections + 1;
    } else {
      continue;
    }
    post(request);
    sent = Clock::now();
  }
}

Credentials join_fleet(const fs::path& directory, const Token& token, const Join& as) {
  if (token.role != as.role) {
    throw UsageError("that is a {}'s token; get one from `ksweep token --role {}`", name_of(token.role),
                     name_of(as.role));
  }
  const Digest hash = token_hash(public_key_of(token.secret));
  const std::optional<Credentials> present = load_credentials(directory);
  if (present && present->token == hash) return *present;
  Client client(Credentials{token.endpoint, token.secret});
  if (as.role == Role::worker) client.persist();
  if (present && present->endpoint.key == token.endpoint.key && (!as.exact_name || as.name == present->name) &&
      !client.ask<Joined>(Join{public_key_of(present->secret), as.role}).name.empty()) {
    const Credentials kept{token.endpoint, present->secret, present->name, hash};
    save_credentials(directory, kept);
    return kept;
  }
  // The new key is kept before it is sent, so that a join that is cut short does not cost a use of the token; and
  // apart from the present key, which a refused token leaves in force.
  const fs::path pending = directory / "joining";
  Credentials credentials = load_credentials(pending).value_or(Credentials{});
  if (credentials.token != hash) {
    credentials = {.endpoint = token.endpoint, .secret = random_digest(), .token = hash};
    make_private_directory(directory);
    save_credentials(pending, credentials);
  }
  credentials.name = client.ask<Joined>(Join{public_key_of(credentials.secret), as.role, as.name, as.exact_name}).name;
  save_credentials(directory, credentials);
  fs::remove_all(pending);
  return credentials;
}

}  // namespace ksweep
