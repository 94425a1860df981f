// The real server on loopback, and members that send what no command would.
#include <gmock/gmock.h>

#include <future>
#include <zmq.hpp>

#include "common/net/client.h"
#include "common/net/envelope.h"
#include "coordinator/inventory/batcher.h"
#include "coordinator/server/server.h"

namespace ksweep {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

template <class Kind>
Kind next(Link& link) {
  while (auto envelope = link.receive(30s)) {
    for (Message& message : envelope->messages) {
      if (auto* wanted = std::get_if<Kind>(&message)) return std::move(*wanted);
    }
  }
  throw std::logic_error("the message did not come");
}

template <class Kind>
Kind ask(Link& link, Message message) {
  link.send(std::move(message));
  link.flush();
  return next<Kind>(link);
}

class Fleet : public testing::Test {
 protected:
  Fleet()
      : address_(server_.listen({"127.0.0.1"})), serving_(std::async(std::launch::async, [this] { server_.run(); })) {}
  ~Fleet() override {
    server_.stop();
    serving_.wait();
  }

  Token token(Role role) {
    const Digest secret = random_digest();
    return {owner.ask<Endpoint>(NewToken{token_hash(public_key_of(secret)), role, 600}), secret, role};
  }

  Credentials join(Role role, const std::string& name) {
    return join_fleet(folder_.path() / name, token(role), {{}, role, name});
  }

  Digest upload(const std::string& bytes) {
    owner.post(Chunk{sha256(bytes), 0, bytes.size(), bytes});
    return sha256(bytes);
  }

  // Submits a kernel of that source, and leads the worker up to the job that reads it.
  Assign assign_source(Link& worker, const Digest& source) {
    const Digest manifest = upload(encode(Manifest{{{"k.cpp", source}}}));
    Batcher batcher([&](const CaseBatch& batch) { return upload(encode(batch)); });
    batcher.add({.target = Target("cpu"),
                 .variants = {{.steps = {{.program = {.manifest = manifest}}}}},
                 .until = Stage::compile});
    owner.ask<Sweeps>(Submit{.plan = batcher.complete({}), .nonce = random_digest()});
    const auto probe = ask<Assign>(worker, Heartbeat{{.incarnation = 1}, 1});
    const Probed has{{{std::get<ProbeJob>(probe.job).needs.at(0), sha256("c++"), "c++"}}};
    return ask<Assign>(worker, Finished{probe.lease, {has}});
  }

  // What a plain ZeroMQ socket gets back for these bytes. Without a secret it does not use CURVE.
  std::optional<Envelope> raw_exchange(const std::string& bytes, const Digest& secret) {
    zmq::context_t context;
    zmq::socket_t socket(context, zmq::socket_type::dealer);
    socket.set(zmq::sockopt::linger, 0);
    socket.set(zmq::sockopt::rcvtimeo, 1000);
    if (secret) {
      socket.set(zmq::sockopt::curve_serverkey, token(Role::user).endpoint.key.view());
      socket.set(zmq::sockopt::curve_publickey, public_key_of(secret).view());
      socket.set(zmq::sockopt::curve_secretkey, secret.view());
    }
    socket.connect("tcp://" + address_);
    socket.send(zmq::buffer(bytes), zmq::send_flags::dontwait);
    zmq::message_t reply;
    return socket.recv(reply) ? std::optional(decode<Envelope>(reply.to_string_view())) : std::nullopt;
  }

 private:
  TempDir folder_{fs::temp_directory_path()};
  Server server_{folder_.path(), /*closed=*/false};
  std::string address_;
  std::future<void> serving_;

 protected:
  Client owner{folder_.path()};
};

TEST_F(Fleet, AnswersNobodyWithoutAKeyThatItKnows) {
  const std::string question = encode(Envelope{.messages = {AskWorkers{}}});
  EXPECT_TRUE(raw_exchange(question, join(Role::user, "ada").secret));
  EXPECT_FALSE(raw_exchange(question, {}));
  EXPECT_FALSE(raw_exchange(question, random_digest()));
}

TEST_F(Fleet, TellsAnotherVersionSoAndSurvivesNonsense) {
  const Digest secret = token(Role::worker).secret;
  const auto reason = [&](const std::string& bytes) {
    return std::get<Refusal>(raw_exchange(bytes, secret).value().messages.at(0)).reason;
  };
  EXPECT_THAT(reason(encode(Envelope{kProtocolVersion + 1, {Join{}}})), HasSubstr("same release of ksweep"));
  EXPECT_THAT(reason(std::string(64, '\xff')), HasSubstr("damaged"));
  EXPECT_THROW(open_envelope(encode(Preamble{kProtocolVersion + 1})), OtherVersion);
}

TEST_F(Fleet, LetsEachKindOfKeySendOnlyItsOwnMessages) {
  const std::vector<Message> of_workers = {Heartbeat{}, Finished{}, GetChunk{.lease = 1}, Chunk{.lease = 1}};
  const std::vector<Message> of_users = {Submit{}, Missing{},    GetChunk{},    Chunk{},   AskSweeps{},
                                         Cancel{}, AskWorkers{}, AskSnapshot{}, AskCases{}};
  const std::vector<Message> of_owner = {NewToken{}, Drain{}, Revoke{}, Collect{}};
  const auto expect_refused = [](const Credentials& key, const std::vector<std::vector<Message>>& lists) {
    Link link(key);
    for (const auto& list : lists) {
      for (const Message& message : list)
        EXPECT_THAT(ask<Refusal>(link, message).reason, HasSubstr("may not")) << message.index();
    }
  };
  expect_refused(join(Role::worker, "a"), {of_users, of_owner});
  expect_refused(join(Role::user, "ada"), {of_workers, of_owner});
  const Token unused = token(Role::worker);
  expect_refused({unused.endpoint, unused.secret}, {of_workers, of_users, of_owner});
  Link joiner(Credentials{unused.endpoint, unused.secret});
  EXPECT_THAT(ask<Refusal>(joiner, Join{sha256("key"), Role::user, "eve"}).reason, HasSubstr("worker's token"));
}

TEST_F(Fleet, GivesAWorkerOnlyTheBlobsOfItsOwnLeases) {
  Link holder(join(Role::worker, "a"));
  Link other(join(Role::worker, "b"));
  const Digest unrelated = upload("another user's kernel");
  const Digest source = upload("int x;");
  const Lease lease = assign_source(holder, source).lease;
  EXPECT_EQ(ask<Chunk>(holder, GetChunk{source, 0, lease}).data, "int x;");
  EXPECT_THAT(ask<Refusal>(holder, GetChunk{unrelated, 0, lease}).reason, HasSubstr("not an input"));

  // It claims the holder's name too. The refusal of its last message is the first thing that it gets.
  other.send(GetChunk{source, 0, lease});
  other.send(Finished{lease, {Resolved{{{.failure = Failure{Status::compile_error, "forged"}}}}, 0, "a"}});
  other.send(AskWorkers{});
  other.flush();
  EXPECT_TRUE(std::holds_alternative<Refusal>(other.receive(30s).value().messages.at(0)));
  EXPECT_EQ(owner.ask<Sweeps>(AskSweeps{kLastSweep}).sweeps.at(0).done, 0);
}

TEST_F(Fleet, TakesNoAnswerThatWouldOpenOtherBlobsToAWorker) {
  Link worker(join(Role::worker, "a"));
  const Digest foreign = upload(encode(Manifest{{{"k.cpp", upload("another user's kernel")}}}));
  const Assign first = assign_source(worker, upload("int x;"));
  const Resolved answer{{{.unit = {sha256("c++"), {.manifest = foreign}}}}};
  auto again = ask<Assign>(worker, Finished{first.lease, {answer}});
  EXPECT_FALSE(std::holds_alternative<CompileJob>(again.job));
}

TEST_F(Fleet, StartsOneSweepForARepeatedSubmission) {
  Batcher batcher([&](const CaseBatch& batch) { return upload(encode(batch)); });
  batcher.add({.target = Target("cpu"), .variants = {{.steps = {{}}}}});
  const Submit submit{.plan = batcher.complete({}), .nonce = random_digest()};
  for (int i = 0; i < 2; ++i) EXPECT_EQ(owner.ask<Sweeps>(submit).sweeps.at(0).sweep, 1);
}

}  // namespace
}  // namespace ksweep
