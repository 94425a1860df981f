// The workers that are present, and what each can do.
#pragma once

#include <set>
#include <unordered_set>

#include "common/model/requests.h"
#include "coordinator/schedule/task.h"

namespace ksweep {

struct ActiveLease {
  TaskPtr task;  // none while a lease from before a restart waits for its sweep to claim it
  Footprint footprint;
  std::uint32_t share = 0;  // the slots that count against its sweep
  bool ahead = false;       // it has to wait on the worker, and is taken back if that lasts
  bool started = false;
  bool stored = false;
  int ticks = 0;
  std::uint64_t sent_after = 0;  // the number of a heartbeat
  std::vector<Digest> readable;  // sorted; filled when the worker first asks
  std::vector<Digest> awaited;   // its outcome's blobs that the coordinator lacks
};

struct Worker {
  // No new job goes to a worker that has been silent for longer.
  static constexpr int kQuietTicks = 4;

  struct Answer {
    std::optional<Capability> capability;
    std::uint64_t asked = 0;  // both in the registry's rounds of asking
    std::uint64_t answered = 0;
  };

  Profile profile;
  std::string route;  // empty until it is heard from
  std::uint64_t heartbeat = 0;
  int silent = 0;
  bool draining = false;
  bool told_to_drain = false;

  int failures_in_a_row = 0;  // since a job last succeeded
  int suspensions = 0;
  int suspended_ticks = 0;     // that are left
  bool was_suspended = false;  // at the last tick
  bool was_idle = false;       // since the last tick
  std::string last_trouble;

  std::map<Need, Answer> answers;
  std::map<Lease, ActiveLease> leases;
  Sharing sharing = Sharing::all;  // the least that its leases leave
  std::uint64_t finished = 0;
  std::unordered_set<std::size_t> blobs;  // hashes of some that it is likely to have

  const std::string& name() const { return profile.host.worker; }
  bool takes_jobs() const {
    return !route.empty() && silent <= kQuietTicks && !draining && !told_to_drain && suspended_ticks == 0;
  }
  // Null if it has not said.
  const Capability* capability(const Need& need) const;
  bool matches(const Capability& pin) const;
  Footprint footprint(const Task& task) const;
  bool has_labels(const std::vector<std::string>& labels) const;
  void remember(const std::vector<Digest>& had);
  WorkerStatus status() const;
};

// A requirement, with the workers that meet it.
struct WorkerClass {
  Requirement requirement;
  std::vector<Worker*> workers;
};

class WorkerRegistry {
 public:
  using Workers = std::map<std::string, Worker>;

  Workers& workers() { return workers_; }
  const Workers& workers() const { return workers_; }
  Worker* find(const std::string& name);
  // Call it when a worker is new, or its profile or capabilities have changed.
  void refresh(Worker& worker);
  void remove(const Worker& worker);

  // It is kept up to date for as long as it is held.
  std::shared_ptr<WorkerClass> worker_class(Requirement requirement);

  // Has every worker asked about the need, once more. Returns the round that counts as a fresh answer.
  std::uint64_t want(const Need& need);
  // Has one worker asked everything once more.
  void doubt(Worker& worker);
  void forget_wants() { wanted_.clear(); }
  // The workers that may have something to be asked. They are named once.
  std::vector<Worker*> take_unasked();
  // What a worker is to be asked now, which then counts as asked.
  std::vector<Need> take_questions(Worker& worker);
  std::uint64_t round() const { return round_; }

  // Changes with the workers, their capabilities and time.
  std::uint64_t version() const { return version_; }
  std::uint64_t ticks() const { return ticks_; }
  std::uint64_t slots() const { return slots_; }
  void tick();

 private:
  Workers workers_;
  std::map<Digest, std::shared_ptr<WorkerClass>> classes_;
  std::map<Need, std::uint64_t> wanted_;
  std::set<std::string> unasked_;
  bool all_unasked_ = false;
  std::uint64_t round_ = 0;
  std::uint64_t version_ = 1;
  std::uint64_t ticks_ = 0;
  std::uint64_t slots_ = 0;
};

}  // namespace ksweep
