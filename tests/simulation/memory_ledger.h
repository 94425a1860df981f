#pragma once

#include <gtest/gtest.h>

#include <map>

#include "common/wire.h"
#include "coordinator/schedule/ports.h"

namespace ksweep {

// A ledger that can be copied, so that a crash is a return to the last copy. Like the store, it refuses a second
// record of a case or a heat.
struct MemoryLedger final : Ledger {
  struct SweepRows {
    Plan plan;
    bool finished = false;
    std::vector<Capability> pins;
    std::map<Digest, Outcome> heats;
    std::map<std::uint64_t, std::pair<CaseTally, CaseRecord>> cases;
  };

  std::uint64_t epochs = 0;
  std::map<Digest, CaseBatch> batches;
  std::map<Digest, Outcome> compiles;
  std::map<SweepId, SweepRows> sweeps;

  Digest put(const CaseBatch& batch) { return batches.emplace(sha256(encode(batch)), batch).first->first; }

  std::uint64_t next_epoch() override { return ++epochs; }
  bool has_blob(const Digest&) override { return true; }
  CaseBatch batch(const Digest& blob) override { return batches.at(blob); }

  SweepId add_sweep(const Plan& plan) override { return sweeps.emplace(sweeps.size() + 1, plan).first->first; }
  std::optional<SweepId> unfinished_sweep(const Plan& plan) override {
    for (const auto& [id, rows] : sweeps) {
      if (!rows.finished && rows.plan == plan) return id;
    }
    return std::nullopt;
  }
  void finish_sweep(SweepId sweep) override { sweeps.at(sweep).finished = true; }

  std::vector<Capability> pins(SweepId sweep) override { return sweeps.at(sweep).pins; }
  void add_pin(SweepId sweep, const Capability& pin) override { sweeps.at(sweep).pins.push_back(pin); }
  void add_host(SweepId, const Host&) override {}

  std::optional<Outcome> compile(const Digest& key) override { return find(compiles, key); }
  void add_compile(const Digest& key, const Outcome& outcome) override {
    EXPECT_TRUE(compiles.emplace(key, outcome).second) << "a stored compile ran again";
  }
  std::optional<Outcome> heat(SweepId sweep, const Digest& key) override { return find(sweeps.at(sweep).heats, key); }
  void add_heat(SweepId sweep, const Digest& key, const Outcome& outcome) override {
    EXPECT_TRUE(sweeps.at(sweep).heats.emplace(key, outcome).second) << "a stored heat ran again";
  }

  std::vector<CaseTally> finished_cases(SweepId sweep) override {
    std::vector<CaseTally> tallies;
    for (const auto& [position, row] : sweeps.at(sweep).cases) tallies.push_back(row.first);
    return tallies;
  }
  void add_case(SweepId sweep, const CaseTally& tally, const CaseRecord& record) override {
    EXPECT_TRUE(sweeps.at(sweep).cases.try_emplace(tally.position, tally, record).second) << "a case ended twice";
  }

 private:
  static std::optional<Outcome> find(const std::map<Digest, Outcome>& outcomes, const Digest& key) {
    const auto found = outcomes.find(key);
    return found == outcomes.end() ? std::nullopt : std::optional(found->second);
  }
};

}  // namespace ksweep
