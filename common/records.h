// What the two programs store besides outcomes.
#pragma once

#include "common/fleet.h"

namespace ksweep {

// How one variant's code object came about.
struct Build {
  std::optional<Failure> failure;
  Digest key;
  Digest toolchain;
  Digest manifest;  // the sources really used
  std::optional<Descriptor> descriptor;
  std::string extension;
  std::uint64_t bytes = 0;
  double seconds = 0;
  std::string worker;
  bool compiled_for_sweep = false;  // as opposed to found in the store
  std::vector<Resource> resources;
  std::vector<Scanned> scans;  // one for each of the case's, if there is an object
  KSWEEP_FIELDS(Build, failure, key, toolchain, manifest, descriptor, extension, bytes, seconds, worker,
                compiled_for_sweep, resources, scans);
};

// A finished case. With its plan and its heat's outcome, it is all that a report needs.
struct CaseRecord {
  std::vector<Build> builds;       // one for each variant
  std::optional<Failure> failure;  // why the variants that were built got no heat
  Digest heat;
  KSWEEP_FIELDS(CaseRecord, builds, failure, heat);
};

struct StoredSweep {
  SweepId id = 0;
  SweepState state = SweepState::running;
  std::string started;  // in UTC, as ISO 8601
  std::string finished;
  Plan plan;
  std::vector<Capability> pins;
  std::vector<Host> hosts;
  std::string cut_short;  // why it ended before all its cases had
  SweepId retry_of = 0;
  KSWEEP_FIELDS(StoredSweep, id, state, started, finished, plan, pins, hosts, cut_short, retry_of);
};

// A value that a worker derived from files of its host, valid while they keep their stamp.
struct Memo {
  std::vector<std::string> files;
  Digest stamp;
  std::string value;
  KSWEEP_FIELDS(Memo, files, stamp, value);
};

}  // namespace ksweep
