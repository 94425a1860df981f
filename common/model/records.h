// What the coordinator stores of a sweep and of each finished case.
#pragma once

#include "common/model/fleet.h"

namespace ksweep {

// The share of a multiprocessor's warps that a launch can keep resident, and what keeps it from having more.
struct Occupancy {
  double share = 0;
  std::string limit;
};

// How the code object of one step came about. That of a fill or a copy is empty.
struct StepBuild {
  Digest key;  // the compile key
  Digest toolchain;
  Digest manifest;  // of the sources that were really used
  Digest object;    // none if it did not build
  std::string symbol;
  std::string extension;
  std::uint64_t bytes = 0;
  double seconds = 0;
  std::string worker;
  bool compiled_for_sweep = false;  // as opposed to found in the store
  std::vector<Resource> resources;
  std::vector<Scanned> scans;  // one for each of the case's scans, if there is an object
  double ended = 0;
  Digest runtime_files;
  std::optional<Autotuned> autotuned;
  std::optional<Occupancy> occupancy;
  std::vector<KeptStage> stages;
};

// The builds of one variant's steps. Once they have ended, it has a failure or an executable.
struct Build {
  std::optional<Failure> failure;
  std::optional<Executable> executable;
  std::vector<StepBuild> steps;
  std::string note;  // what could not be checked

  // That of the first step with a toolchain, or an empty one.
  const StepBuild& first_launch() const;
  // That of the first step with an object, or an empty one.
  const StepBuild& first_object() const;
};

struct HeatFile {
  std::string worker;
  double seconds = 0;
  HeatEvidence evidence;
  double ended = 0;
};

// The outcome must be that of a heat.
HeatFile heat_file(Outcome outcome);

// The parts of a case that workers' answers have changed. They take the place of the plan's.
struct TracedCase {
  std::vector<Variant> variants;
  std::vector<Autotuner> autotuners;
  std::vector<Mode> modes;
};

// Qualifiers and a final find the best point, which the main heat then replays. A regression check times one variant
// beside its previous executable.
KSWEEP_ENUM_NAMED(Purpose, "main qualifier final duel", main, qualifier, final, regression_check)

// A heat, and its place in its case.
struct CaseHeat {
  Purpose purpose = Purpose::main;
  std::vector<std::uint32_t> members;  // positions among the case's variants and then its points
  Stage until = Stage::time;
  std::uint32_t rounds = 0;  // if not 0, it replaces the case's setting, and only the case's first mode is timed
  std::uint32_t repeat = 0;  // the stage of a tuning race; otherwise how many such heats came before
  Digest key;
  std::optional<Failure> failure;  // why it did not run
  std::optional<HeatFile> result;  // in a report's folder this is a file of its own
  std::uint32_t race = 0;          // of a stage after the first, which all races share
};

// A finished case. With the case's plan, it is all that a report needs.
struct CaseRecord {
  std::vector<Build> builds;       // one for each variant and point
  std::optional<Failure> failure;  // why the variants that were built got no heat
  Digest only_heat;                // the key of the heat of a case that is neither tuned nor gated; see fold()
  std::vector<Point> points;
  std::vector<CaseHeat> heats;
  std::string device;            // the device's model, under a gate
  Digest reference_identity;     // covers a C++ oracle's object and libraries, or the NumPy that runs a Python one
  Digest reference_uses_sha256;  // of the case's `reference_uses` on today's host
  std::optional<TracedCase> traced;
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
};

}  // namespace ksweep
