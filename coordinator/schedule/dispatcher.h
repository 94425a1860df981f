// Gets jobs done by whichever workers can: queues, leases and retries. It knows nothing of sweeps.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <set>

#include "coordinator/schedule/ports.h"

namespace ksweep {

struct Task {
  // Called once, with the outcome and the host that it came from, or with why there will be none.
  using Result = std::variant<Failure, std::pair<Outcome, Host>>;

  Job job;
  std::vector<Capability> pins;  // that a worker must match
  std::function<void(Result)> done;
  int attempts = 0;
};

class Dispatcher {
 public:
  // Ticks are about a second apart. They are counted, not timed, so a coordinator that stalls expires nobody.
  static constexpr int kSilentTicks = 30;
  static constexpr int kUnlistedBeats = 3;
  static constexpr int kAttempts = 3;

  // In a `closed` fleet no other worker will join, so what none of the present ones can do fails at once.
  Dispatcher(Ledger& ledger, Outbox& outbox, bool closed);

  void submit(Task task);
  // Answers with the first capable worker's capability or, in a closed fleet, with one that says why there is none.
  void find(const Need& need, std::function<void(const Capability&)> found);

  void on_heartbeat(const Peer& peer, const Heartbeat& beat);
  void on_finished(const Peer& peer, Finished finished);
  void on_tick();

  // Settles what can be settled without a worker. Returns whether it called anybody back.
  bool settle();
  // Hands out what can start now.
  void assign();

 private:
  struct Held {
    Task task;
    bool started = false;  // the worker has listed it
    int unlisted = 0;
  };

  struct Worker {
    Host host;
    int silent = 0;
    std::map<Need, std::optional<Capability>> probed;  // empty while the answer is awaited
    std::map<Lease, Held> leases;
  };

  // Earlier kinds of job go first, so that compiles are out of the way when timing begins.
  using QueueKey = std::tuple<std::size_t, bool, Digest>;

  static bool can_do(const Worker& worker, const Task& task);
  static bool has_room(const Worker& worker, const Task& task);
  std::optional<std::string> why_impossible(const Task& task) const;
  std::optional<Capability> answer_to(const Need& need) const;
  void probe(const Peer& peer, Worker& worker);
  void lease(const Peer& peer, Worker& worker, Task task);
  void retry(Task task, const Aborted& cause, bool charged);
  void drop(const Peer& peer);

  Ledger& ledger_;
  Outbox& outbox_;
  bool closed_;
  Lease last_lease_;
  std::map<Peer, Worker> workers_;
  std::map<QueueKey, std::deque<Task>> queues_;
  std::set<Need> wanted_;
  std::map<Need, std::vector<std::function<void(const Capability&)>>> seekers_;
};

}  // namespace ksweep
