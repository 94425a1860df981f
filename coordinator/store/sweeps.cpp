// The store as clients see it: sweeps that are submitted, listed and read back.
#include "coordinator/inventory/batcher.h"
#include "coordinator/store/schema.h"
#include "coordinator/store/store.h"

namespace ksweep {

SweepId Store::admit(const Submit& submit, const std::string& owner, double unix_seconds) {
  if (const SweepId known = database_.integer("SELECT id FROM sweeps WHERE nonce = ?", {submit.nonce.view()}))
    return known;
  SweepId id = 0;
  if (submit.resume && submit.options.local && submit.plan.cases_key) {
    id = database_.integer(
        "SELECT id FROM sweeps WHERE state = 'running' AND id = (SELECT max(id) FROM sweeps WHERE plan_key = ? AND "
        "local)",
        {plan_key(submit.plan).view()});
  }
  const SweepId retried = submit.retry != 0 ? existing(submit.retry) : 0;
  if (id == 0) id = retried != 0 ? add_retry(retried, submit, owner) : add_sweep(submit.plan, submit, owner);
  const double budget = submit.options.budget_seconds;
  SweepOptions options = submit.options;
  if (retried != 0 && options.labels.empty() && !options.local) options.labels = open_sweep(retried).options.labels;
  database_.write("UPDATE sweeps SET nonce = ?, terms = ?, deadline = ? WHERE id = ?",
                  {submit.nonce.view(), encode(options),
                   static_cast<std::uint64_t>(budget > 0 ? (unix_seconds + budget) * 1e3 : 0), id});
  use(id, submit.blobs);
  return id;
}

SweepId Store::add_sweep(const Plan& plan, const Submit& submit, const std::string& owner) {
  check_plan(plan);
  return database_.write(
      "INSERT INTO sweeps (plan_key, plan, state, started, owner, local) "
      "VALUES (?, ?, 'running', strftime('%Y-%m-%dT%H:%M:%SZ'), ?, ?) RETURNING id",
      {plan_key(plan).view(), encode(plan), owner, std::uint64_t{submit.options.local}});
}

// A new sweep, so that the failures stay on record in the old one.
SweepId Store::add_retry(SweepId old, const Submit& submit, const std::string& owner) {
  if (progress(old).state == SweepState::running)
    throw UsageError("sweep {} has not ended; wait for it or cancel it first", old);
  const SweepId id = add_sweep(open_sweep(old).plan, submit, owner);
  for (const char* sql : {
           "INSERT INTO uses SELECT ?1, key FROM uses WHERE sweep = ?2",
           "INSERT INTO cases (sweep, position, results, failed, record, heat, carried) "
           "SELECT ?1, position, results, 0, record, heat, 1 FROM cases WHERE sweep = ?2 AND failed = 0",
           "INSERT INTO outcomes SELECT ?1, number, key, outcome FROM outcomes "
           "WHERE sweep = ?2 AND number IN (SELECT heat FROM cases WHERE sweep = ?1)",
           "UPDATE sweeps SET retry_of = ?2, done = (SELECT total(results) FROM cases WHERE sweep = ?1) WHERE id = ?1",
           // New results must be comparable with those that are carried over.
           "INSERT INTO pins SELECT ?1, capability, is_current FROM pins WHERE sweep = ?2 AND (SELECT done FROM sweeps "
           "WHERE id = "
           "?1)",
           "INSERT INTO hosts SELECT ?1, host FROM hosts WHERE sweep = ?2 AND (SELECT done FROM sweeps WHERE id = ?1)",
       }) {
    database_.write(sql, {id, old});
  }
  return id;
}

SweepId Store::existing(SweepId sweep) {
  const SweepId last = database_.integer("SELECT max(id) FROM sweeps");
  if (last == 0) throw UsageError("there is no sweep yet");
  if (sweep == kLastSweep) return last;
  if (database_.integer("SELECT count(*) FROM sweeps WHERE id = ?", {sweep}) == 0)
    throw UsageError("there is no sweep {}; the last is {}", sweep, last);
  return sweep;
}

std::vector<SweepId> Store::current_sweeps() {
  return integers(
      "SELECT id FROM sweeps WHERE state = 'running' UNION SELECT * FROM (SELECT id FROM sweeps ORDER BY id DESC LIMIT "
      "20) "
      "ORDER BY 1");
}

OpenSweep Store::open_sweep(SweepId sweep) {
  OpenSweep open{sweep};
  database_.run("SELECT plan, terms, deadline, done, failed FROM sweeps WHERE id = ?", {sweep},
                [&](const Database::Row& row) {
                  open = {sweep,
                          value_in<Plan>(row, 0),
                          row.bytes(1).empty() ? SweepOptions{.local = true} : value_in<SweepOptions>(row, 1),
                          static_cast<double>(row.integer(2)) / 1e3,
                          row.integer(3),
                          row.integer(4)};
                });
  return open;
}

Progress Store::progress(SweepId sweep) {
  const OpenSweep open = open_sweep(sweep);
  Progress progress{.sweep = sweep, .total = open.plan.results, .done = open.done, .failed = open.failed};
  for (const Model& model : open.plan.models) progress.models += (progress.models.empty() ? "" : ", ") + model.name;
  progress.priority = open.options.priority;
  database_.run("SELECT state, owner, started, cut_short FROM sweeps WHERE id = ?", {sweep},
                [&](const Database::Row& row) {
                  progress.state = enum_named<SweepState>(row.bytes(0)).value_or(SweepState::running);
                  progress.owner = row.bytes(1);
                  progress.started = row.bytes(2);
                  progress.cut_short = row.bytes(3);
                });
  if (progress.state != SweepState::running) progress.failed += progress.total - progress.done;
  return progress;
}

Snapshot Store::snapshot(SweepId sweep) {
  const SweepId id = existing(sweep);
  Snapshot snapshot{.horizon = database_.integer("SELECT max(rowid) FROM cases")};
  database_.run("SELECT state, started, finished, plan, cut_short, retry_of FROM sweeps WHERE id = ?", {id},
                [&](const Database::Row& row) {
                  snapshot.sweep = {id,
                                    enum_named<SweepState>(row.bytes(0)).value_or(SweepState::running),
                                    std::string(row.bytes(1)),
                                    std::string(row.bytes(2)),
                                    value_in<Plan>(row, 3),
                                    values<Capability>("SELECT capability FROM pins WHERE sweep = ?", {id}),
                                    values<Host>("SELECT host FROM hosts WHERE sweep = ?", {id}),
                                    std::string(row.bytes(4)),
                                    row.integer(5)};
                });
  return snapshot;
}

// A page is bounded, so that a long report never holds up a coordinator's other work.
Cases Store::cases(const AskCases& wanted) {
  constexpr std::size_t kPageBytes = std::size_t{2} << 20;
  existing(wanted.sweep);
  Cases page;
  std::size_t bytes = 0;
  for (std::uint64_t next = wanted.first; bytes < kPageBytes;) {
    database_.run(
        "SELECT position, carried, record, outcome FROM cases LEFT JOIN outcomes "
        "ON outcomes.sweep = cases.sweep AND number = heat "
        "WHERE cases.sweep = ? AND position >= ? AND +cases.rowid <= ? ORDER BY position LIMIT 8",
        {wanted.sweep, next, wanted.horizon}, [&](const Database::Row& row) {
          if (bytes >= kPageBytes) return;
          page.rows.push_back(
              {row.integer(0), row.integer(1) != 0, std::string(row.bytes(2)), std::string(row.bytes(3))});
          bytes += row.bytes(2).size() + row.bytes(3).size();
        });
    if (page.rows.empty() || page.rows.back().position < next) break;
    next = page.rows.back().position + 1;
  }
  return page;
}

}  // namespace ksweep
