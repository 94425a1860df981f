#pragma once

#include <gtest/gtest.h>

#include "common/codec/wire.h"
#include "coordinator/schedule/ports.h"

namespace ksweep {

// A store that can be copied, so that a crash is a return to the last copy. Like the store, it refuses a second
// record of a case.
struct MemoryStore final : SchedulerStore {
  struct CaseRow {
    std::uint32_t results = 0;
    std::uint32_t failed = 0;
    CaseRecord record;
  };

  struct SweepRows {
    OpenSweep open;
    SweepState state = SweepState::running;
    std::string cut_short;
    std::vector<Capability> pins;
    std::map<Digest, Outcome> outcomes;
    std::map<std::uint64_t, CaseRow> cases;
  };

  bool refuses_cases = false;
  std::uint64_t epochs = 0;
  std::map<Digest, CaseBatch> batches;
  std::map<Digest, Outcome> compiles;
  std::map<Digest, double> durations;
  std::map<Lease, StoredLease> stored_leases;
  std::map<SweepId, SweepRows> sweeps;

  Digest put(const CaseBatch& batch) { return batches.emplace(sha256(encode(batch)), batch).first->first; }

  std::uint64_t next_epoch() override { return ++epochs; }
  bool has_blob(const Digest&) override { return true; }
  CaseBatch batch(const Digest& blob) override { return batches.at(blob); }
  Manifest manifest(const Digest&) override { return {}; }

  std::vector<OpenSweep> open_sweeps() override {
    std::vector<OpenSweep> open;
    for (const auto& [id, rows] : sweeps) {
      if (rows.state == SweepState::running) open.push_back(rows.open);
    }
    return open;
  }
  void set_tally(SweepId sweep, std::uint64_t done, std::uint64_t failed) override {
    sweeps.at(sweep).open.done = done;
    sweeps.at(sweep).open.failed = failed;
  }
  void end_sweep(SweepId sweep, SweepState state, const std::string& cut_short) override {
    running(sweep).cut_short = cut_short;
    running(sweep).state = state;
  }

  std::vector<Capability> pins(SweepId sweep) override { return sweeps.at(sweep).pins; }
  void add_pin(SweepId sweep, const Capability& pin) override {
    for (const Capability& other : pins(sweep)) EXPECT_NE(other.need, pin.need) << "a need was pinned twice";
    running(sweep).pins.push_back(pin);
  }
  void add_host(SweepId, const Host&) override {}

  std::optional<Outcome> compile(const Digest& key) override { return find(compiles, key); }
  void add_compile(const Digest& key, const Outcome& outcome) override {
    EXPECT_TRUE(compiles.emplace(key, outcome).second) << "a stored compile ran again";
  }
  void use_compile(SweepId, const Digest&, const Outcome&) override {}
  std::optional<Outcome> outcome(SweepId sweep, const Digest& key) override {
    return find(sweeps.at(sweep).outcomes, key);
  }
  void add_outcome(SweepId sweep, const Digest& key, const Outcome& outcome) override {
    EXPECT_TRUE(running(sweep).outcomes.emplace(key, outcome).second) << "a stored job ran again";
  }

  std::vector<std::uint64_t> recorded(SweepId sweep, std::uint64_t first, std::uint64_t end) override {
    std::vector<std::uint64_t> positions;
    for (const auto& [position, row] : sweeps.at(sweep).cases) {
      if (position >= first && position < end) positions.push_back(position);
    }
    return positions;
  }
  void add_case(SweepId sweep, std::uint64_t position, std::uint32_t results, std::uint32_t failed,
                const CaseRecord& record) override {
    if (refuses_cases) throw Error("no room for a case");
    EXPECT_TRUE(running(sweep).cases.try_emplace(position, CaseRow{results, failed, record}).second)
        << "a case ended twice";
  }

  double duration(const Digest& history) override { return find(durations, history).value_or(0); }
  void set_duration(const Digest& history, double seconds) override { durations[history] = seconds; }

  std::vector<StoredLease> leases() override {
    std::vector<StoredLease> all;
    all.reserve(stored_leases.size());
    for (const auto& [number, lease] : stored_leases) all.push_back(lease);
    return all;
  }
  void add_lease(const StoredLease& lease) override { EXPECT_TRUE(stored_leases.emplace(lease.lease, lease).second); }
  void remove_lease(Lease lease) override { EXPECT_EQ(stored_leases.erase(lease), 1); }

 private:
  SweepRows& running(SweepId sweep) {
    EXPECT_EQ(sweeps.at(sweep).state, SweepState::running) << "a sweep changed after its end";
    return sweeps.at(sweep);
  }

  template <class T>
  static std::optional<T> find(const std::map<Digest, T>& values, const Digest& key) {
    const auto found = values.find(key);
    return found == values.end() ? std::nullopt : std::optional(found->second);
  }
};

}  // namespace ksweep
