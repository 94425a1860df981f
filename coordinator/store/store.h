// What a coordinator keeps: rows in SQLite, and blobs in files. One process writes; any number may read meanwhile.
#pragma once

#include "common/codec/wire.h"
#include "coordinator/schedule/ports.h"
#include "coordinator/store/archive.h"
#include "coordinator/store/database.h"

namespace ksweep {

// The digest in a column; none if it holds something else.
Digest digest_in(const Database::Row& row, int column);

class Store final : public SchedulerStore, public Archive {
 public:
  // Creates the store if the folder has none. Throws if it is damaged or from a newer release.
  explicit Store(const fs::path& directory);
  static bool exists(const fs::path& directory);

  BlobStore& blobs() { return blobs_; }
  Database& database() { return database_; }
  void commit() { database_.commit(); }
  // Later reads see the store as it is now, whatever a coordinator goes on to write.
  void freeze_view() { database_.run("BEGIN"); }

  // The sweep that a submission stands for: a new one, unless it is a repetition or resumes one. Throws UsageError.
  SweepId admit(const Submit& submit, const std::string& owner, double unix_seconds);
  // Takes kLastSweep too. Throws UsageError if there is no such sweep.
  SweepId existing(SweepId sweep);
  // Those that are running and the latest others, oldest first.
  std::vector<SweepId> current_sweeps();
  OpenSweep open_sweep(SweepId sweep);
  // As far as the store knows it.
  Progress progress(SweepId sweep);

  Snapshot snapshot(SweepId sweep) override;
  Cases cases(const AskCases& wanted) override;
  std::string blob(const Digest& blob) override { return blobs_.read(blob); }

  std::uint64_t next_epoch() override;
  bool has_blob(const Digest& blob) override { return blobs_.verify(blob); }
  CaseBatch batch(const Digest& blob) override { return decode<CaseBatch>(blobs_.read(blob)); }
  Manifest manifest(const Digest& blob) override { return decode<Manifest>(blobs_.read(blob)); }
  std::vector<OpenSweep> open_sweeps() override;
  void set_tally(SweepId sweep, std::uint64_t done, std::uint64_t failed) override;
  void end_sweep(SweepId sweep, SweepState state, const std::string& cut_short) override;
  std::vector<Capability> pins(SweepId sweep) override;
  void add_pin(SweepId sweep, const Capability& pin) override;
  void add_host(SweepId sweep, const Host& host) override;
  std::optional<Outcome> compile(const Digest& key) override;
  void add_compile(const Digest& key, const Outcome& outcome) override;
  void use_compile(SweepId sweep, const Digest& key, const Outcome& outcome) override;
  std::optional<Outcome> outcome(SweepId sweep, const Digest& key) override;
  void add_outcome(SweepId sweep, const Digest& key, const Outcome& outcome) override;
  std::vector<std::uint64_t> recorded(SweepId sweep, std::uint64_t first, std::uint64_t end) override;
  void add_case(SweepId sweep, std::uint64_t position, std::uint32_t results, std::uint32_t failed,
                const CaseRecord& record) override;
  double duration(const Digest& history) override;
  void set_duration(const Digest& history, double seconds) override;
  std::vector<StoredLease> leases() override;
  void add_lease(const StoredLease& lease) override;
  void remove_lease(Lease lease) override;

 private:
  // A running sweep's outcomes by key. On disk, such an index would cost a page written for each job.
  struct OutcomeIndex {
    std::unordered_map<Digest, std::uint64_t> numbers;
    std::uint64_t last = 0;
  };

  OutcomeIndex& index_of(SweepId sweep);
  // 0 if there is none.
  std::uint64_t number_of(SweepId sweep, const Digest& key);
  SweepId add_sweep(const Plan& plan, const Submit& submit, const std::string& owner);
  SweepId add_retry(SweepId old, const Submit& submit, const std::string& owner);
  void use(SweepId sweep, const std::vector<Digest>& keys);
  std::vector<std::uint64_t> integers(std::string_view sql, Database::Parameters parameters = {});

  template <class T>
  T value_in(const Database::Row& row, int column) const {
    try {
      return decode<T>(row.bytes(column));
    } catch (const Error& error) {
      database_.fail_as_damaged(fmt::format("a row cannot be read: {}", error.what()));
    }
  }

  template <class T>
  std::vector<T> values(std::string_view sql, Database::Parameters parameters) {
    std::vector<T> found;
    database_.run(sql, parameters, [&](const Database::Row& row) { found.push_back(value_in<T>(row, 0)); });
    return found;
  }

  BlobStore blobs_;
  Database database_;
  std::map<SweepId, OutcomeIndex> indexes_;
};

}  // namespace ksweep
