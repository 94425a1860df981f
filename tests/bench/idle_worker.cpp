// Workers whose jobs do nothing, so that what is left to measure is the fleet.
//
//   bench-idle-worker daemon STATE TOKEN SLOTS [PROGRAM]   the real daemon and runners; PROGRAM is run for each job
//   bench-idle-worker swarm STATE TOKEN COUNT              that many members, each with its own key and connection
#include <sys/epoll.h>
#include <sys/resource.h>

#include "common/base/process.h"
#include "common/base/state_dir.h"
#include "common/base/templates.h"
#include "common/net/client.h"
#include "worker/daemon/daemon.h"
#include "worker/daemon/lease_table.h"
#include "worker/jobs/runner.h"

namespace ksweep {
namespace {

// A program's manifest stands in for its object, since both sides have that blob.
Answer idle_answer(const Job& job) {
  const auto probe = [](const ProbeJob& asked) -> Answer {
    Probed probed;
    for (const Need& need : asked.needs) probed.capabilities.push_back({need, sha256("idle"), "idle"});
    return probed;
  };
  const auto resolve = [](const ResolveJob& asked) -> Answer {
    Resolved resolved;
    for (const BuildRequest& request : asked.requests)
      resolved.resolutions.push_back({.unit = {asked.toolchain.identity, request.program}});
    return resolved;
  };
  const auto compile = [](const CompileJob& asked) -> Answer {
    return Compiled{.object = asked.unit.program.manifest, .extension = "so", .symbol = "idle"};
  };
  const auto heat = [](const HeatJob& asked) -> Answer {
    HeatEvidence evidence;
    for (const HeatVariant& variant : asked.variants) evidence.variants.push_back({variant});
    return evidence;
  };
  return std::visit(Overloaded{probe, resolve, compile, heat, [](const ScanJob&) { return Answer(Scanned{}); }}, job);
}

// The real side of the protocol, with neither a daemon nor a runner.
class SwarmMember final : LeaseTable::Callbacks {
 public:
  explicit SwarmMember(const Credentials& credentials)
      : link_(credentials), leases_({.host = {.slots = 1}, .incarnation = 1}, *this) {}

  int fd() const { return link_.fd(); }

  void serve(bool beat) {
    if (beat) leases_.beat();
    do {
      while (auto envelope = link_.receive()) {
        for (Message& message : envelope->messages) {
          std::visit(Overloaded{[&](Assign& assign) { leases_.handle(std::move(assign)); },
                                [&](Release& release) { leases_.handle(release); },
                                [&](HeartbeatAck& acknowledged) { leases_.handle(acknowledged); }, [](auto&) {}},
                     message);
        }
      }
      for (leases_.advance(); done_; leases_.advance()) {
        Finished finished = *std::exchange(done_, std::nullopt);
        leases_.finish(finished.lease, std::move(finished.outcome));
      }
      link_.flush();
    } while (link_.has_input());
  }

 private:
  void send(Message message) override { link_.send(std::move(message)); }
  bool has_inputs(Lease, const Job&) override { return true; }
  void start(Lease lease, const Job& job) override { done_ = {lease, {idle_answer(job)}}; }
  void stop(Lease) override {}
  Aborted explain(const std::string& error) override { return {error}; }

  Link link_;
  LeaseTable leases_;
  std::optional<Finished> done_;
};

[[noreturn]] void swarm(const Token& token, std::size_t count) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);
  const Fd poller(epoll_create1(0));
  Client joiner(Credentials{token.endpoint, token.secret});
  std::vector<std::unique_ptr<SwarmMember>> members;
  while (members.size() < count) {
    const Digest secret = random_digest();
    const auto joined = joiner.ask<Joined>(Join{public_key_of(secret), Role::worker, std::to_string(members.size())});
    members.push_back(std::make_unique<SwarmMember>(Credentials{token.endpoint, secret, joined.name}));
    epoll_event event{EPOLLIN, {.ptr = members.back().get()}};
    epoll_ctl(poller.get(), EPOLL_CTL_ADD, members.back()->fd(), &event);
  }
  // Each beats once a second, at a moment of its own.
  const auto start = Clock::now();
  for (std::size_t beats = 0;;) {
    for (; static_cast<double>(beats) < seconds_since(start) * static_cast<double>(count); ++beats)
      members[beats % count]->serve(/*beat=*/true);
    std::array<epoll_event, 64> events{};
    const int ready = epoll_wait(poller.get(), events.data(), events.size(), 10);
    for (int i = 0; i < ready; ++i) static_cast<SwarmMember*>(events[i].data.ptr)->serve(/*beat=*/false);
  }
}

void run(std::vector<std::string> words) {
  const Token token = parse_token(words.at(3));
  const auto count = static_cast<std::uint32_t>(std::stoul(words.at(4)));
  const WorkerSettings settings{.state = words[2], .name = "idle", .slots = count};
  if (words[1] == "swarm") swarm(token, count);
  if (std::exchange(words[1], "runner") == "daemon") {
    return run_daemon(
        settings, [&] { return join_fleet(worker_dir(settings.state), token, {.name = settings.name}); }, words);
  }
  serve_jobs(settings, [&](JobContext&, const Job& job) {
    if (words.size() > 5 && !Process({.command = {words[5]}}).finish(60)) throw Error("{} failed", words[5]);
    return idle_answer(job);
  });
}

}  // namespace
}  // namespace ksweep

int main(int argc, char** argv) try { ksweep::run({argv, argv + argc}); } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
