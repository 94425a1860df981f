// A worker's side of the protocol: which jobs it holds, when each starts, and what it tells the coordinator. Like the
// scheduler it has no clock, socket or process of its own, and runs unchanged in the simulation.
#pragma once

#include <deque>
#include <unordered_set>

#include "common/model/protocol.h"

namespace ksweep {

class LeaseTable {
 public:
  class Callbacks {
   public:
    virtual ~Callbacks() = default;
    virtual void send(Message message) = 0;
    // Starts to fetch the job's missing blobs. Throws Error if something cannot be had.
    virtual bool has_inputs(Lease lease, const Job& job) = 0;
    // There is a free slot. Throws Error if the job cannot start.
    virtual void start(Lease lease, const Job& job) = 0;
    virtual void stop(Lease lease) = 0;
    // What to report when either of those has thrown.
    virtual Aborted explain(const std::string& error) = 0;
  };

  LeaseTable(Profile profile, Callbacks& callbacks) : profile_(std::move(profile)), callbacks_(callbacks) {}

  void handle(Assign assign);
  void handle(const Release& release);
  void handle(const HeartbeatAck& acknowledged);
  // Also to replace an outcome that cannot be delivered.
  void finish(Lease lease, Outcome outcome);
  // Sends an outcome again, as when its blobs have been delivered.
  void report(Lease lease);
  // Starts what can start. Call it after each group of events.
  void advance();
  // About once a second.
  void beat();

  // From now on no job starts.
  void drain();
  // Stops all jobs, and says so.
  void leave();
  Intent intent() const { return intent_; }
  std::size_t waiting() const { return waiting_.size(); }
  bool is_running() const { return !running_.empty(); }
  bool has_outcomes() const { return !unreleased_.empty(); }
  // Null unless it waits to be released.
  const Outcome* outcome(Lease lease) const;
  // All that its jobs read, or have written.
  JobInputs blobs_in_use() const;

 private:
  struct Entry {
    Job job;
    Footprint footprint;
    bool alone = false;
    bool has_inputs = false;
    std::uint64_t announced = 0;  // the heartbeat whose answer it waits for
  };

  struct Unreleased {
    Outcome outcome;
    std::uint64_t sent_after = 0;  // a heartbeat
  };

  void start(Lease lease);

  Profile profile_;
  Callbacks& callbacks_;
  Intent intent_ = Intent::working;
  std::uint64_t beats_ = 0;
  std::uint64_t acknowledged_ = 0;
  std::map<Lease, Entry> waiting_;
  std::map<Lease, Entry> running_;
  std::map<Lease, Unreleased> unreleased_;
  // The latest, so that a late copy of an assignment does not run again.
  std::unordered_set<Lease> released_;
  std::deque<Lease> released_in_order_;
};

}  // namespace ksweep
