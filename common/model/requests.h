// What clients ask of a coordinator, each followed by its reply. A request may be repeated without harm.
#pragma once

#include "common/model/records.h"

namespace ksweep {

// On a connection that was made with a token's key.
struct Join {
  Digest key;  // the joiner's own public key
  Role role = Role::worker;
  std::string name;         // none only asks whether the key is a member; the reply has no name if it is not
  bool exact_name = false;  // otherwise a name that is taken gets a number
};

struct Joined {
  std::string name;
};

struct NewToken {
  Digest hash;  // the token's secret never reaches the coordinator
  Role role = Role::worker;
  double ttl_seconds = 0;
  std::uint64_t uses = 0;  // 0: any number
};

// A coordinator's address and public key.
struct Endpoint {
  std::string address;  // HOST:PORT
  Digest key;
};

// Which of these does the coordinator lack? The reply is the same message with only those.
struct Missing {
  std::vector<Digest> blobs;
};

// Answered by Sweeps, or by Missing.
struct Submit {
  Plan plan;
  bool resume = false;  // go on with an unfinished local sweep of the same plan, if there is one
  SweepOptions options;
  std::vector<Digest> blobs;  // all that the plan refers to
  Digest nonce;               // the same in each repetition
  SweepId retry = 0;          // in place of a plan: a sweep whose cases that are not ok are to run again
};

struct AskSweeps {
  SweepId sweep = 0;  // 0: those that run, and the latest others
  bool hold = false;  // answer when it ends, or after a moment
};

// Why some of a sweep's work is not being done.
struct Wait {
  std::string reason;
  bool stuck = false;  // true if waiting alone will not end it
  bool operator==(const Wait&) const = default;
};

// Work that waits for a worker.
struct Demand {
  Requirement requirement;
  std::vector<Need> unpinned;  // a worker that meets any one of these lets the work go on
  std::uint64_t jobs = 0;
};

struct Progress {
  SweepId sweep = 0;
  SweepState state = SweepState::running;
  std::uint64_t total = 0;  // these count results
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t resumed = 0;  // done before this coordinator took it up
  std::uint64_t builds = 0;   // build requests so far
  std::uint64_t built = 0;
  std::uint64_t jobs = 0;  // on workers now
  std::string models;
  std::string owner;
  std::int32_t priority = 0;
  std::string started;
  std::string cut_short;
  std::vector<Wait> waits;
  std::vector<Demand> demands;
};

struct Sweeps {
  std::vector<Progress> sweeps;
};

// Answered by Sweeps.
struct Cancel {
  SweepId sweep = 0;
};

struct AskWorkers {
  bool with_users = false;
};

// `told_to_drain` lasts until the worker knows. A `suspended` worker has failed several jobs in a row.
KSWEEP_ENUM_NAMED(WorkerState, "idle busy told_to_drain draining benched silent offline", idle, busy, told_to_drain,
                  draining, suspended, silent, offline)

// The word that people see. Programs get name_of(), with `draining` for `told_to_drain`.
inline std::string_view describe(WorkerState state) {
  if (state == WorkerState::suspended) return "suspended";
  return name_of(state == WorkerState::told_to_drain ? WorkerState::draining : state);
}

struct WorkerStatus {
  Profile profile;
  WorkerState state = WorkerState::offline;
  std::string reason;
  std::uint64_t jobs = 0;
  std::uint64_t finished = 0;  // since it or the coordinator started
  std::vector<Capability> capabilities;
};

struct Workers {
  std::vector<WorkerStatus> workers;
  std::vector<std::string> users;
};

// Both are answered by Workers, with the named one if it is still there.
struct Drain {
  std::string name;
};

struct Revoke {
  std::string name;
  bool tokens = false;  // instead: all tokens that have been issued
};

struct AskSnapshot {
  SweepId sweep = 0;
};

// A sweep at one moment: its cases are those recorded up to the horizon.
struct Snapshot {
  StoredSweep sweep;
  std::uint64_t horizon = 0;
};

struct AskCases {
  SweepId sweep = 0;
  std::uint64_t horizon = 0;
  std::uint64_t first = 0;
};

// As it is stored, so that the coordinator need not decode it.
struct CaseRow {
  std::uint64_t position = 0;
  bool carried = false;  // from the sweep that this one retries
  std::string record;    // a CaseRecord
  std::string heat;      // an Outcome, if it had a heat
};

// The next few, by position. None means that there are no more.
struct Cases {
  std::vector<CaseRow> rows;
};

struct Collect {
  double older_than_seconds = 0;
  std::uint64_t keep = 0;  // of the latest sweeps, whatever their age
  bool dry_run = false;
};

struct Collected {
  std::uint64_t sweeps = 0;
  std::uint64_t blobs = 0;
  std::uint64_t bytes = 0;
};

}  // namespace ksweep
