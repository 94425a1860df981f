#include "coordinator/store/schema.h"

#include <algorithm>

#include "common/base/key.h"
#include "common/codec/keys.h"
#include "common/codec/wire.h"
#include "common/model/records.h"
#include "coordinator/inventory/batcher.h"

namespace ksweep {
namespace {

// Blobs named `plan`, `terms`, `capability`, `host`, `outcome` and `record` are messages of schemas/ksweep.capnp.
constexpr const char* kVersion1 = R"sql(
  CREATE TABLE epochs (id INTEGER PRIMARY KEY AUTOINCREMENT);
  CREATE TABLE sweeps (
    id INTEGER PRIMARY KEY AUTOINCREMENT, plan_key BLOB NOT NULL, plan BLOB NOT NULL,
    state TEXT NOT NULL, started TEXT NOT NULL, finished TEXT);
  CREATE INDEX sweeps_by_plan ON sweeps (plan_key);
  CREATE TABLE pins (sweep INTEGER, capability BLOB, PRIMARY KEY (sweep, capability)) WITHOUT ROWID;
  CREATE TABLE hosts (sweep INTEGER, host BLOB, PRIMARY KEY (sweep, host)) WITHOUT ROWID;
  CREATE TABLE compiles (key BLOB PRIMARY KEY, outcome BLOB NOT NULL);
  CREATE TABLE heats (sweep INTEGER, key BLOB, outcome BLOB NOT NULL, PRIMARY KEY (sweep, key));
  CREATE TABLE cases (
    sweep INTEGER, position INTEGER, results INTEGER NOT NULL, failed INTEGER NOT NULL, record BLOB NOT NULL,
    PRIMARY KEY (sweep, position));
)sql";

// `uses` has the blobs and compile keys that keep a sweep whole. Moments are in Unix milliseconds. A sweep's
// outcomes are numbered as they come, and a case's `heat` is such a number.
constexpr const char* kVersion2 = R"sql(
  CREATE TABLE outcomes (sweep INTEGER NOT NULL, number INTEGER NOT NULL, key BLOB NOT NULL, outcome BLOB NOT NULL);
  CREATE INDEX outcomes_in_order ON outcomes (sweep, number, key);
  INSERT INTO outcomes SELECT sweep, rowid, key, outcome FROM heats;
  ALTER TABLE cases ADD heat INTEGER;
  ALTER TABLE cases ADD carried INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE sweeps ADD nonce BLOB;
  ALTER TABLE sweeps ADD owner BLOB;
  ALTER TABLE sweeps ADD terms BLOB;
  ALTER TABLE sweeps ADD local INTEGER NOT NULL DEFAULT 1;
  ALTER TABLE sweeps ADD deadline INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE sweeps ADD done INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE sweeps ADD failed INTEGER NOT NULL DEFAULT 0;
  ALTER TABLE sweeps ADD cut_short BLOB;
  ALTER TABLE sweeps ADD retry_of INTEGER NOT NULL DEFAULT 0;
  UPDATE sweeps SET (done, failed) = (SELECT total(results), total(failed) FROM cases WHERE sweep = id);
  CREATE INDEX sweeps_by_nonce ON sweeps (nonce);
  CREATE INDEX sweeps_by_state ON sweeps (state);
  CREATE TABLE uses (sweep INTEGER, key BLOB, PRIMARY KEY (sweep, key)) WITHOUT ROWID;
  CREATE TABLE durations (history BLOB PRIMARY KEY, milliseconds INTEGER NOT NULL) WITHOUT ROWID;
  CREATE TABLE leases (lease INTEGER PRIMARY KEY, worker BLOB NOT NULL, incarnation INTEGER NOT NULL, job BLOB NOT NULL);
  CREATE TABLE tokens (hash BLOB PRIMARY KEY, role INTEGER NOT NULL, expires INTEGER NOT NULL, uses INTEGER NOT NULL,
    used INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
  CREATE TABLE members (key BLOB PRIMARY KEY, name BLOB NOT NULL UNIQUE, role INTEGER NOT NULL) WITHOUT ROWID;
  PRAGMA user_version = 2;
)sql";

// Version 1 did not say which sweep uses what, so all is put down to its last, which is the last of them to be
// collected.
void complete_version_2(Database& database, const BlobStore& blobs) {
  const SweepId last = database.integer("SELECT max(id) FROM sweeps");
  database.run("INSERT INTO uses SELECT ?, key FROM compiles", {last});
  blobs.for_each(
      [&](const Digest& blob, const auto&) { database.run("INSERT INTO uses VALUES (?, ?)", {last, blob.view()}); });
  database.run("SELECT rowid, record FROM cases", {}, [&](const Database::Row& row) {
    database.run(
        "UPDATE cases SET heat = (SELECT rowid FROM heats WHERE sweep = cases.sweep AND key = ?) WHERE rowid = ?",
        {decode<CaseRecord>(row.bytes(1)).only_heat.view(), row.integer(0)});
  });
}

// Stored messages have gained fields. A pin is no longer current if its identity covers the Python tools of an earlier
// release: no worker can have it again, so its sweep pins anew, and keeps the old pin for its report.
constexpr const char* kVersion3 = R"sql(
  ALTER TABLE pins ADD is_current INTEGER NOT NULL DEFAULT 1;
  PRAGMA user_version = 3;
)sql";

void retire_pins_of_python_tools(Database& database) {
  std::vector<std::string> retired;
  database.run("SELECT DISTINCT capability FROM pins", {}, [&](const Database::Row& row) {
    const Need need = decode<Capability>(row.bytes(0)).need;
    if (need.language ? traits_of(*need.language).sources != SourceKind::includes : need.target.is_interpreter())
      retired.emplace_back(row.bytes(0));
  });
  for (const std::string& pin : retired) database.run("UPDATE pins SET is_current = 0 WHERE capability = ?", {pin});
}

// Earlier versions keyed a plan by its bytes. An interrupted run gets today's key, so that the same command resumes it.
void renew_plan_keys(Database& database, const BlobStore& blobs) {
  std::map<SweepId, Plan> plans;
  database.run(
      "SELECT id, plan FROM sweeps WHERE id IN (SELECT max(id) FROM sweeps WHERE local GROUP BY plan_key) AND state = "
      "'running'",
      {}, [&](const Database::Row& row) { plans[row.integer(0)] = decode<Plan>(row.bytes(1)); });
  for (auto& [sweep, plan] : plans) {
    if (!std::ranges::all_of(plan.batches, [&](const Digest& batch) { return blobs.contains(batch); })) continue;
    for (const Digest& batch : plan.batches) {
      for (const Case& planned : decode<CaseBatch>(blobs.read(batch)).cases)
        plan.cases_key = extend_cases_key(plan.cases_key, planned);
    }
    database.run("UPDATE sweeps SET plan_key = ? WHERE id = ?", {plan_key(plan).view(), sweep});
  }
}

}  // namespace

Digest plan_key(const Plan& plan) { return key_of("plan 2", plan); }

void prepare_store(Database& database, const BlobStore& blobs, const fs::path& directory) {
  const std::uint64_t found = database.integer("PRAGMA user_version");
  if (found > kStoreVersion) {
    throw Error("the store in {} has version {} and needs a newer ksweep; this one reads {}", directory.native(), found,
                kStoreVersion);
  }
  // A page of this size holds about ten outcomes, so a commit takes few writes.
  if (found == 0) database.run_script("PRAGMA page_size = 16384; PRAGMA auto_vacuum = INCREMENTAL");
  // A checkpoint holds up all else, so they are kept small.
  database.run_script(
      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -8192;"
      "PRAGMA wal_autocheckpoint = 256; PRAGMA journal_size_limit = 134217728");
  if (found == kStoreVersion) return;
  // Another process may have come first.
  const std::uint64_t version = database.write("PRAGMA user_version");
  if (version < 1) database.run_script(kVersion1);
  if (version < 2) {
    database.run_script(kVersion2);
    if (version == 1) complete_version_2(database, blobs);
    database.run_script("DROP TABLE heats");
  }
  if (version < 3) {
    database.run_script(kVersion3);
    retire_pins_of_python_tools(database);
    renew_plan_keys(database, blobs);
  }
  database.commit();
}

}  // namespace ksweep
