// All that the scheduler knows of the world. It has no clock, file or socket of its own, so it runs unchanged in a
// simulation. Whoever implements these must deliver no message before the writes that preceded it are durable.
#pragma once

#include "common/model/protocol.h"

namespace ksweep {

class Outbox {
 public:
  virtual ~Outbox() = default;
  virtual void send(const std::string& route, Message message) = 0;
  // For whoever runs the fleet.
  virtual void note(const std::string& event) = 0;
};

struct OpenSweep {
  SweepId id = 0;
  Plan plan;
  SweepOptions options;
  double deadline = 0;  // in Unix seconds; 0 for none
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
};

// Lets a job run on through a restart of the coordinator.
struct StoredLease {
  Lease lease = 0;
  std::string worker;
  std::uint64_t incarnation = 0;
  Digest job;
};

class SchedulerStore {
 public:
  virtual ~SchedulerStore() = default;

  // A number that no earlier start has had.
  virtual std::uint64_t next_epoch() = 0;
  virtual bool has_blob(const Digest& blob) = 0;
  // Both throw Error if the blob is missing or damaged.
  virtual CaseBatch batch(const Digest& blob) = 0;
  virtual Manifest manifest(const Digest& blob) = 0;

  // Those that were submitted to the fleet.
  virtual std::vector<OpenSweep> open_sweeps() = 0;
  virtual void set_tally(SweepId sweep, std::uint64_t done, std::uint64_t failed) = 0;
  virtual void end_sweep(SweepId sweep, SweepState state, const std::string& cut_short) = 0;

  virtual std::vector<Capability> pins(SweepId sweep) = 0;
  virtual void add_pin(SweepId sweep, const Capability& pin) = 0;
  virtual void add_host(SweepId sweep, const Host& host) = 0;

  // Compiles serve every sweep, and are kept as long as one that used them.
  virtual std::optional<Outcome> compile(const Digest& key) = 0;
  virtual void add_compile(const Digest& key, const Outcome& outcome) = 0;
  virtual void use_compile(SweepId sweep, const Digest& key, const Outcome& outcome) = 0;
  // All other outcomes serve one sweep.
  virtual std::optional<Outcome> outcome(SweepId sweep, const Digest& key) = 0;
  virtual void add_outcome(SweepId sweep, const Digest& key, const Outcome& outcome) = 0;

  // The positions from `first` to before `end` that have a record, in order.
  virtual std::vector<std::uint64_t> recorded(SweepId sweep, std::uint64_t first, std::uint64_t end) = 0;
  virtual void add_case(SweepId sweep, std::uint64_t position, std::uint32_t results, std::uint32_t failed,
                        const CaseRecord& record) = 0;

  // 0 if it is unknown.
  virtual double duration(const Digest& history) = 0;
  virtual void set_duration(const Digest& history, double seconds) = 0;

  virtual std::vector<StoredLease> leases() = 0;
  virtual void add_lease(const StoredLease& lease) = 0;
  virtual void remove_lease(Lease lease) = 0;
};

}  // namespace ksweep
