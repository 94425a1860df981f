// What a coordinator keeps: rows in SQLite, and blobs in files. One process writes; any number may read meanwhile.
#pragma once

#include "common/blob_store.h"
#include "coordinator/schedule/ports.h"
#include "coordinator/store/database.h"

namespace ksweep {

struct StoredSweep {
  SweepId id = 0;
  SweepState state = SweepState::running;
  std::string started;  // in UTC, as ISO 8601
  std::string finished;
  Plan plan;
  std::vector<Capability> pins;
  std::vector<Host> hosts;
  KSWEEP_FIELDS(StoredSweep, id, state, started, finished, plan, pins, hosts);
};

class Store final : public Ledger {
 public:
  static constexpr std::uint64_t kVersion = 1;

  // Creates the store if the folder has none. Throws Error if it is damaged or from a newer release.
  explicit Store(const fs::path& directory);
  static bool exists(const fs::path& directory);

  BlobStore& blobs() { return blobs_; }
  // Makes the writes so far durable, all at once.
  void commit();

  // Later reads see the store as it is now, whatever a coordinator goes on to write.
  void freeze_view() { database_.run("BEGIN"); }
  // 0 if there is none.
  SweepId last_sweep();
  std::optional<StoredSweep> sweep(SweepId id);
  std::optional<CaseRecord> case_record(SweepId sweep, std::uint64_t position);

  std::uint64_t next_epoch() override;
  bool has_blob(const Digest& blob) override { return blobs_.verify(blob); }
  CaseBatch batch(const Digest& blob) override;
  SweepId add_sweep(const Plan& plan) override;
  std::optional<SweepId> unfinished_sweep(const Plan& plan) override;
  void finish_sweep(SweepId sweep) override;
  std::vector<Capability> pins(SweepId sweep) override;
  void add_pin(SweepId sweep, const Capability& pin) override;
  void add_host(SweepId sweep, const Host& host) override;
  std::optional<Outcome> compile(const Digest& key) override;
  void add_compile(const Digest& key, const Outcome& outcome) override;
  std::optional<Outcome> heat(SweepId sweep, const Digest& key) override;
  void add_heat(SweepId sweep, const Digest& key, const Outcome& outcome) override;
  std::vector<CaseTally> finished_cases(SweepId sweep) override;
  void add_case(SweepId sweep, const CaseTally& tally, const CaseRecord& record) override;

 private:
  using Parameters = std::initializer_list<Database::Parameter>;

  std::uint64_t write(const std::string& sql, Parameters parameters);
  template <class T>
  std::vector<T> read_all(const std::string& sql, Parameters parameters);
  template <class T>
  std::optional<T> read_one(const std::string& sql, Parameters parameters);

  BlobStore blobs_;
  Database database_;
};

}  // namespace ksweep
