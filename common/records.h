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
  double ended = 0;
  Digest runtime_files;
  std::optional<Autotuned> autotuned;
  KSWEEP_FIELDS(Build, failure, key, toolchain, manifest, descriptor, extension, bytes, seconds, worker,
                compiled_for_sweep, resources, scans, ended, runtime_files, autotuned);
};

struct HeatFile {
  std::string worker;
  double seconds = 0;
  HeatEvidence evidence;
  double ended = 0;
  KSWEEP_FIELDS(HeatFile, worker, seconds, evidence, ended);
};

inline HeatFile heat_file(Outcome outcome) {
  return {std::move(outcome.worker), outcome.seconds, std::get<HeatEvidence>(std::move(outcome.answer)), outcome.ended};
}

// A point of a space that was tried.
struct Point {
  std::uint64_t number = 0;
  std::optional<double> score;
  Variant variant;
  KSWEEP_FIELDS(Point, number, score, variant);
};

// Qualifiers and a final find the best point, which the main heat then replays. A duel is against `previous`.
KSWEEP_ENUM(Purpose, main, qualifier, final, duel)

// A heat as a part of its case.
struct Bout {
  Purpose purpose = Purpose::main;
  std::vector<std::uint32_t> members;  // positions among the variants and then the points
  Stage until = Stage::time;
  std::uint32_t rounds = 0;  // in place of the case's, and then only its first mode is timed
  std::uint32_t repeat = 0;  // a race's stage; otherwise how many such came before
  Digest heat;
  std::optional<Failure> failure;  // why it did not run
  std::optional<HeatFile> ran;     // in a report's folder this is a file of its own
  KSWEEP_FIELDS(Bout, purpose, members, until, rounds, repeat, heat, failure, ran);
};

// A finished case. With its plan and its heat's outcome, it is all that a report needs.
struct CaseRecord {
  std::vector<Build> builds;       // one for each variant and point
  std::optional<Failure> failure;  // why the variants that were built got no heat
  Digest heat;                     // of a case that is neither tuned nor gated, which is stored without bouts
  std::vector<Point> points;
  std::vector<Bout> bouts;
  std::string device;        // its model, under a gate
  Digest judge;              // covers a C++ oracle's object and libraries, or the NumPy that runs a Python one
  Digest judge_uses_sha256;  // of the case's `judge_uses` on today's host
  KSWEEP_FIELDS(CaseRecord, builds, failure, heat, points, bouts, device, judge, judge_uses_sha256);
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
