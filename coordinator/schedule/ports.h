// All that the scheduler knows of the world. It has no clock, file or socket of its own, so it runs unchanged in a
// simulation. Whoever implements these must deliver no message before the writes that preceded it are durable.
#pragma once

#include "common/records.h"
#include "common/transport.h"

namespace ksweep {

class Outbox {
 public:
  virtual ~Outbox() = default;
  virtual void send(const Peer& peer, Message message) = 0;
};

struct CaseTally {
  std::uint64_t position = 0;
  std::uint32_t results = 0;
  std::uint32_t failed = 0;
};

class Ledger {
 public:
  virtual ~Ledger() = default;

  // A number that no earlier start has had.
  virtual std::uint64_t next_epoch() = 0;
  virtual bool has_blob(const Digest& blob) = 0;
  virtual CaseBatch batch(const Digest& blob) = 0;

  virtual SweepId add_sweep(const Plan& plan) = 0;
  // The latest sweep of this plan, if it is unfinished.
  virtual std::optional<SweepId> unfinished_sweep(const Plan& plan) = 0;
  virtual void finish_sweep(SweepId sweep) = 0;

  virtual std::vector<Capability> pins(SweepId sweep) = 0;
  virtual void add_pin(SweepId sweep, const Capability& pin) = 0;
  virtual void add_host(SweepId sweep, const Host& host) = 0;

  virtual std::optional<Outcome> compile(const Digest& key) = 0;
  virtual void add_compile(const Digest& key, const Outcome& outcome) = 0;
  virtual std::optional<Outcome> heat(SweepId sweep, const Digest& key) = 0;
  virtual void add_heat(SweepId sweep, const Digest& key, const Outcome& outcome) = 0;

  virtual std::vector<CaseTally> finished_cases(SweepId sweep) = 0;
  virtual void add_case(SweepId sweep, const CaseTally& tally, const CaseRecord& record) = 0;
};

}  // namespace ksweep
