// Gets jobs done by whichever workers can, under leases. Of a sweep it knows only its share of the fleet.
#pragma once

#include "coordinator/schedule/backlog.h"
#include "coordinator/schedule/ports.h"

namespace ksweep {

class Dispatcher {
 public:
  // Ticks are about a second apart. They are counted, not timed, so a coordinator that stalls expires nobody.
  static constexpr int kSilentTicks = 30;
  static constexpr int kAheadTicks = 2;
  static constexpr int kTicksBetweenProbes = 30;

  // In a `closed` fleet no other worker will join, so what none of the present ones can do fails at once.
  Dispatcher(SchedulerStore& store, Outbox& outbox, bool closed);

  bool closed() const { return closed_; }
  WorkerRegistry& registry() { return registry_; }
  const WorkerRegistry& registry() const { return registry_; }
  const Backlog& backlog() const { return backlog_; }

  void open(SweepId sweep, const SweepOptions& options) { backlog_.open(sweep, options); }
  // Stops and forgets the sweep's tasks, without calling anybody back.
  void close(SweepId sweep);
  void submit(const TaskPtr& task);
  // For a task that is not on a worker.
  static void withdraw(const TaskPtr& task) { task->queue->tasks.erase(task); }

  // Workers are known by name, which the caller vouches for.
  void on_heartbeat(const std::string& route, const Heartbeat& beat);
  // Returns the blobs that must be fetched from the worker before its outcome counts.
  std::vector<Digest> on_finished(const std::string& worker, Finished finished);
  void on_tick();

  // Null unless the worker holds the lease.
  ActiveLease* held(const std::string& worker, Lease lease);
  // Gives up a job that no worker could do.
  void fail(const std::string& worker, Lease lease, const std::string& reason);
  void drain(Worker& worker);
  // Takes back its jobs, and holds nothing against them.
  void dismiss(Worker& worker);

  // Ends the leases from before a restart that no sweep has claimed. It first lets the workers come back, since a sweep
  // opens more cases for more slots.
  void drop_unclaimed();
  // Fails what a closed fleet cannot do. Returns whether it called anybody back.
  bool settle();
  // Hands out what can start now.
  void assign();

 private:
  void compare_leases(Worker& worker, const Heartbeat& beat);
  void hold(Worker& worker, ActiveLease& held, TaskPtr task, bool ahead);
  void grant(Worker& worker, TaskPtr task, bool ahead);
  void send_assignment(const Worker& worker, Lease lease, ActiveLease& held);
  ActiveLease end_lease(Worker& worker, Lease lease);
  void record(Worker& worker, const ActiveLease& held, Outcome outcome);
  void retry(const TaskPtr& task, std::optional<Failure> given_up);
  void take_back(const TaskPtr& task);
  void count_suspension(Worker& worker);
  void lose(Worker& worker, const std::string& how);
  void probe(Worker& worker, const std::vector<Need>& needs);

  SchedulerStore& store_;
  Outbox& outbox_;
  bool closed_;
  Lease last_lease_;
  std::uint64_t last_serial_ = 0;
  WorkerRegistry registry_;
  Backlog backlog_{registry_};
  std::map<Digest, std::pair<std::string, Lease>> unclaimed_;
  bool has_regathered_ = false;
};

}  // namespace ksweep
