// The part of Store that the scheduler uses.
#include "coordinator/store/store.h"

#include <algorithm>

#include "coordinator/store/schema.h"

namespace ksweep {
namespace {

constexpr const char* kFile = "store.sqlite";

std::optional<Outcome> first_of(std::vector<Outcome> found) {
  return found.empty() ? std::nullopt : std::optional(std::move(found[0]));
}

}  // namespace

Digest digest_in(const Database::Row& row, int column) {
  Digest digest;
  const std::string_view bytes = row.bytes(column);
  if (bytes.size() == digest.bytes.size()) std::ranges::copy(bytes, digest.bytes.begin());
  return digest;
}

bool Store::exists(const fs::path& directory) { return fs::exists(directory / kFile); }

Store::Store(const fs::path& directory) : blobs_(directory / "blobs", /*durable=*/true), database_(directory / kFile) {
  prepare_store(database_, blobs_, directory);
}

std::vector<std::uint64_t> Store::integers(std::string_view sql, Database::Parameters parameters) {
  std::vector<std::uint64_t> found;
  database_.run(sql, parameters, [&](const Database::Row& row) { found.push_back(row.integer(0)); });
  return found;
}

void Store::use(SweepId sweep, const std::vector<Digest>& keys) {
  for (const Digest& key : keys) database_.write("INSERT OR IGNORE INTO uses VALUES (?, ?)", {sweep, key.view()});
}

std::uint64_t Store::next_epoch() { return database_.write("INSERT INTO epochs DEFAULT VALUES RETURNING id"); }

std::vector<OpenSweep> Store::open_sweeps() {
  std::vector<OpenSweep> open;
  for (const SweepId sweep : integers("SELECT id FROM sweeps WHERE state = 'running' AND NOT local ORDER BY id"))
    open.push_back(open_sweep(sweep));
  return open;
}

void Store::set_tally(SweepId sweep, std::uint64_t done, std::uint64_t failed) {
  database_.write("UPDATE sweeps SET done = ?, failed = ? WHERE id = ?", {done, failed, sweep});
}

void Store::end_sweep(SweepId sweep, SweepState state, const std::string& cut_short) {
  indexes_.erase(sweep);
  database_.write(
      "UPDATE sweeps SET state = CAST(? AS TEXT), cut_short = ?, finished = strftime('%Y-%m-%dT%H:%M:%SZ') WHERE id = "
      "?",
      {name_of(state), cut_short, sweep});
}

std::vector<Capability> Store::pins(SweepId sweep) {
  return values<Capability>("SELECT capability FROM pins WHERE sweep = ? AND is_current", {sweep});
}

void Store::add_pin(SweepId sweep, const Capability& pin) {
  database_.write("INSERT OR REPLACE INTO pins VALUES (?, ?, 1)", {sweep, encode(pin)});
}

void Store::add_host(SweepId sweep, const Host& host) {
  database_.write("INSERT OR IGNORE INTO hosts VALUES (?, ?)", {sweep, encode(host)});
}

std::optional<Outcome> Store::compile(const Digest& key) {
  return first_of(values<Outcome>("SELECT outcome FROM compiles WHERE key = ?", {key.view()}));
}

void Store::add_compile(const Digest& key, const Outcome& outcome) {
  database_.write("INSERT OR REPLACE INTO compiles VALUES (?, ?)", {key.view(), encode(outcome)});
}

void Store::use_compile(SweepId sweep, const Digest& key, const Outcome& outcome) {
  use(sweep, {key});
  use(sweep, outputs_of(outcome.answer));
}

Store::OutcomeIndex& Store::index_of(SweepId sweep) {
  const auto [entry, is_new] = indexes_.try_emplace(sweep);
  OutcomeIndex& index = entry->second;
  if (!is_new) return index;
  index.numbers.reserve(open_sweep(sweep).plan.cases);
  database_.run("SELECT key, number FROM outcomes WHERE sweep = ? ORDER BY number", {sweep},
                [&](const Database::Row& row) { index.numbers[digest_in(row, 0)] = index.last = row.integer(1); });
  return index;
}

std::uint64_t Store::number_of(SweepId sweep, const Digest& key) {
  const auto& numbers = index_of(sweep).numbers;
  const auto found = numbers.find(key);
  return found == numbers.end() ? 0 : found->second;
}

std::optional<Outcome> Store::outcome(SweepId sweep, const Digest& key) {
  const std::uint64_t number = number_of(sweep, key);
  if (number == 0) return std::nullopt;
  return first_of(values<Outcome>("SELECT outcome FROM outcomes WHERE sweep = ? AND number = ?", {sweep, number}));
}

void Store::add_outcome(SweepId sweep, const Digest& key, const Outcome& outcome) {
  OutcomeIndex& index = index_of(sweep);
  index.numbers[key] = ++index.last;
  database_.write("INSERT INTO outcomes VALUES (?, ?, ?, ?)", {sweep, index.last, key.view(), encode(outcome)});
  use(sweep, outputs_of(outcome.answer));
}

std::vector<std::uint64_t> Store::recorded(SweepId sweep, std::uint64_t first, std::uint64_t end) {
  return integers("SELECT position FROM cases WHERE sweep = ? AND position >= ? AND position < ? ORDER BY position",
                  {sweep, first, end});
}

void Store::add_case(SweepId sweep, std::uint64_t position, std::uint32_t results, std::uint32_t failed,
                     const CaseRecord& record) {
  database_.write("INSERT INTO cases (sweep, position, results, failed, record, heat) VALUES (?, ?, ?, ?, ?, ?)",
                  {sweep, position, results, failed, encode(record), number_of(sweep, record.only_heat)});
}

double Store::duration(const Digest& history) {
  return static_cast<double>(
             database_.integer("SELECT milliseconds FROM durations WHERE history = ?", {history.view()})) /
         1e3;
}

void Store::set_duration(const Digest& history, double seconds) {
  constexpr double kLongest = 1e9;
  database_.write("INSERT OR REPLACE INTO durations VALUES (?, ?)",
                  {history.view(), static_cast<std::uint64_t>(std::min(seconds, kLongest) * 1e3)});
}

std::vector<StoredLease> Store::leases() {
  std::vector<StoredLease> found;
  database_.run("SELECT lease, worker, incarnation, job FROM leases", {}, [&](const Database::Row& row) {
    found.push_back({row.integer(0), std::string(row.bytes(1)), row.integer(2), digest_in(row, 3)});
  });
  return found;
}

void Store::add_lease(const StoredLease& lease) {
  database_.write("INSERT INTO leases VALUES (?, ?, ?, ?)",
                  {lease.lease, lease.worker, lease.incarnation, lease.job.view()});
}

void Store::remove_lease(Lease lease) { database_.write("DELETE FROM leases WHERE lease = ?", {lease}); }

}  // namespace ksweep
