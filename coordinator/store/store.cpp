#include "coordinator/store/store.h"

#include "common/error.h"
#include "common/key.h"
#include "common/wire.h"

namespace ksweep {
namespace {

constexpr const char* kFile = "store.sqlite";

// Blobs named `plan`, `capability`, `host`, `outcome` and `record` are messages of schemas/ksweep.capnp.
constexpr const char* kSchema = R"sql(
  BEGIN IMMEDIATE;
  CREATE TABLE IF NOT EXISTS epochs (id INTEGER PRIMARY KEY AUTOINCREMENT);
  CREATE TABLE IF NOT EXISTS sweeps (
    id INTEGER PRIMARY KEY AUTOINCREMENT, plan_key BLOB NOT NULL, plan BLOB NOT NULL,
    state TEXT NOT NULL, started TEXT NOT NULL, finished TEXT);
  CREATE INDEX IF NOT EXISTS sweeps_by_plan ON sweeps (plan_key);
  CREATE TABLE IF NOT EXISTS pins (sweep INTEGER, capability BLOB, PRIMARY KEY (sweep, capability)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS hosts (sweep INTEGER, host BLOB, PRIMARY KEY (sweep, host)) WITHOUT ROWID;
  CREATE TABLE IF NOT EXISTS compiles (key BLOB PRIMARY KEY, outcome BLOB NOT NULL);
  CREATE TABLE IF NOT EXISTS heats (sweep INTEGER, key BLOB, outcome BLOB NOT NULL, PRIMARY KEY (sweep, key));
  CREATE TABLE IF NOT EXISTS cases (
    sweep INTEGER, position INTEGER, results INTEGER NOT NULL, failed INTEGER NOT NULL, record BLOB NOT NULL,
    PRIMARY KEY (sweep, position));
  PRAGMA user_version = 1;
  COMMIT;
)sql";

}  // namespace

bool Store::exists(const fs::path& directory) { return fs::exists(directory / kFile); }

Store::Store(const fs::path& directory) : blobs_(directory / "blobs", /*durable=*/true), database_(directory / kFile) {
  const std::uint64_t version = database_.integer("PRAGMA user_version");
  if (version > kVersion) {
    throw Error("the store in {} has version {} and needs a newer ksweep; this one reads {}", directory.native(),
                version, kVersion);
  }
  database_.run_script("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  if (version == 0) database_.run_script(kSchema);
}

void Store::commit() {
  if (database_.in_transaction()) database_.run("COMMIT");
}

std::uint64_t Store::write(const std::string& sql, Parameters parameters) {
  if (!database_.in_transaction()) database_.run("BEGIN IMMEDIATE");
  return database_.integer(sql, parameters);
}

template <class T>
std::vector<T> Store::read_all(const std::string& sql, Parameters parameters) {
  std::vector<T> values;
  database_.run(sql, parameters, [&](const Database::Row& row) { values.push_back(decode<T>(row.bytes(0))); });
  return values;
}

template <class T>
std::optional<T> Store::read_one(const std::string& sql, Parameters parameters) {
  std::vector<T> values = read_all<T>(sql, parameters);
  return values.empty() ? std::nullopt : std::optional(std::move(values[0]));
}

SweepId Store::last_sweep() { return database_.integer("SELECT max(id) FROM sweeps"); }

std::optional<StoredSweep> Store::sweep(SweepId id) {
  std::optional<StoredSweep> found;
  database_.run("SELECT state, started, finished, plan FROM sweeps WHERE id = ?", {id}, [&](const Database::Row& row) {
    found = {id,
             enum_named<SweepState>(row.bytes(0)).value_or(SweepState::running),
             std::string(row.bytes(1)),
             std::string(row.bytes(2)),
             decode<Plan>(row.bytes(3)),
             pins(id),
             read_all<Host>("SELECT host FROM hosts WHERE sweep = ?", {id})};
  });
  return found;
}

std::optional<CaseRecord> Store::case_record(SweepId sweep, std::uint64_t position) {
  return read_one<CaseRecord>("SELECT record FROM cases WHERE sweep = ? AND position = ?", {sweep, position});
}

std::uint64_t Store::next_epoch() { return write("INSERT INTO epochs DEFAULT VALUES RETURNING id", {}); }

CaseBatch Store::batch(const Digest& blob) { return decode<CaseBatch>(blobs_.read(blob)); }

SweepId Store::add_sweep(const Plan& plan) {
  return write(
      "INSERT INTO sweeps (plan_key, plan, state, started) VALUES (?, ?, 'running', strftime('%Y-%m-%dT%H:%M:%SZ')) "
      "RETURNING id",
      {key_of("plan 1", plan).view(), encode(plan)});
}

std::optional<SweepId> Store::unfinished_sweep(const Plan& plan) {
  const SweepId id = database_.integer(
      "SELECT id FROM sweeps WHERE state = 'running' AND id = (SELECT max(id) FROM sweeps WHERE plan_key = ?)",
      {key_of("plan 1", plan).view()});
  return id == 0 ? std::nullopt : std::optional(id);
}

void Store::finish_sweep(SweepId sweep) {
  write("UPDATE sweeps SET state = 'finished', finished = strftime('%Y-%m-%dT%H:%M:%SZ') WHERE id = ?", {sweep});
}

std::vector<Capability> Store::pins(SweepId sweep) {
  return read_all<Capability>("SELECT capability FROM pins WHERE sweep = ?", {sweep});
}

void Store::add_pin(SweepId sweep, const Capability& pin) {
  write("INSERT INTO pins VALUES (?, ?)", {sweep, encode(pin)});
}

void Store::add_host(SweepId sweep, const Host& host) {
  write("INSERT OR IGNORE INTO hosts VALUES (?, ?)", {sweep, encode(host)});
}

std::optional<Outcome> Store::compile(const Digest& key) {
  return read_one<Outcome>("SELECT outcome FROM compiles WHERE key = ?", {key.view()});
}

void Store::add_compile(const Digest& key, const Outcome& outcome) {
  write("INSERT OR REPLACE INTO compiles VALUES (?, ?)", {key.view(), encode(outcome)});
}

std::optional<Outcome> Store::heat(SweepId sweep, const Digest& key) {
  return read_one<Outcome>("SELECT outcome FROM heats WHERE sweep = ? AND key = ?", {sweep, key.view()});
}

void Store::add_heat(SweepId sweep, const Digest& key, const Outcome& outcome) {
  write("INSERT INTO heats VALUES (?, ?, ?)", {sweep, key.view(), encode(outcome)});
}

std::vector<CaseTally> Store::finished_cases(SweepId sweep) {
  std::vector<CaseTally> tallies;
  database_.run("SELECT position, results, failed FROM cases WHERE sweep = ?", {sweep}, [&](const Database::Row& row) {
    tallies.push_back(
        {row.integer(0), static_cast<std::uint32_t>(row.integer(1)), static_cast<std::uint32_t>(row.integer(2))});
  });
  return tallies;
}

void Store::add_case(SweepId sweep, const CaseTally& tally, const CaseRecord& record) {
  write("INSERT INTO cases VALUES (?, ?, ?, ?, ?)",
        {sweep, tally.position, tally.results, tally.failed, encode(record)});
}

}  // namespace ksweep
