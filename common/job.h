// The jobs that a coordinator hands to workers, and their outcomes.
#pragma once

#include "common/evidence.h"

namespace ksweep {

// Something that a worker must have for a target: a language's toolchain or, without a language, a device.
struct Need {
  std::optional<Language> language;
  std::string target;
  KSWEEP_FIELDS(Need, language, target);
  bool operator<(const Need& other) const { return fields() < other.fields(); }
};

// A worker's answer to a need. Workers with the same identity are interchangeable.
struct Capability {
  Need need;
  Digest identity;          // none if the worker lacks it
  std::string description;  // a toolchain's version or a device's model; or why the worker lacks it
  std::string instruction_set;
  std::uint32_t gpus = 0;  // how many the worker has of such a device, unless it is its CPU
  KSWEEP_FIELDS(Capability, need, identity, description, instruction_set, gpus);
};

// In place of a device's target: asks which GPUs a worker has.
constexpr const char* kAnyGpu = "gpu";

struct ProbeJob {
  std::vector<Need> needs;
  KSWEEP_FIELDS(ProbeJob, needs);
};

struct Probed {
  std::vector<Capability> capabilities;
  KSWEEP_FIELDS(Probed, capabilities);
};

// A program, and as much of a launch as can matter to its compiler.
struct BuildRequest {
  Program program;
  Launch launch;
  std::uint32_t threads = 1;
  KSWEEP_FIELDS(BuildRequest, program, launch, threads);
};

struct ResolveJob {
  Capability toolchain;
  std::vector<BuildRequest> requests;
  double timeout_seconds = 0;
  KSWEEP_FIELDS(ResolveJob, toolchain, requests, timeout_seconds);
};

// Exactly what determines a code object. Its hash is the compile key.
struct CompileUnit {
  Digest toolchain;
  Program program;             // with only the sources that are really used
  std::string specialization;  // the rest, in the language's own terms
  KSWEEP_FIELDS(CompileUnit, toolchain, program, specialization);
};

// How a launch relates to its kernel's `@triton.autotune`.
struct Autotuned {
  std::uint32_t configs = 0;            // 0 if they cannot be read
  std::optional<std::uint32_t> config;  // the one that the launch has
  std::string borrowed;                 // if it has none: the values that it takes from the first, as `A=1, B=2`
  KSWEEP_FIELDS(Autotuned, configs, config, borrowed);
};

struct Resolution {
  std::optional<Failure> failure;
  CompileUnit unit;
  bool is_incomplete = false;  // the build may read files that the unit does not cover
  Digest runtime_files;        // the hash of the host's files that the code loads when it runs
  std::optional<Autotuned> autotuned;
  KSWEEP_FIELDS(Resolution, failure, unit, is_incomplete, runtime_files, autotuned);
};

struct Resolved {
  std::vector<Resolution> resolutions;
  KSWEEP_FIELDS(Resolved, resolutions);
};

struct CompileJob {
  Capability toolchain;
  CompileUnit unit;
  BuildRequest example;  // any request that resolves to the unit
  double timeout_seconds = 0;
  std::uint64_t only_for_sweep = 0;  // keeps other sweeps from using the object of an incomplete unit
  KSWEEP_FIELDS(CompileJob, toolchain, unit, example, timeout_seconds, only_for_sweep);
};

// The manifest that a compile reads. Triton's key covers code without its layout, which its messages still need.
const Digest& sources_of(const CompileJob& job);

// An amount of something that a code object takes. docs/reports.md has the names.
struct Resource {
  std::string name;
  std::uint64_t amount = 0;
  KSWEEP_FIELDS(Resource, name, amount);
};

struct Compiled {
  std::optional<Failure> failure;
  bool repeatable = true;  // false for a failure that the same input may not cause again, such as a time-out
  Digest object;
  std::string extension;
  std::uint64_t bytes = 0;
  std::string symbol;  // where the compiler chooses it; otherwise the entry is one of `exports`
  std::vector<std::string> exports;
  std::string metadata;
  std::vector<Tensor> scratch;  // passed after the launch's own arguments
  std::vector<Resource> resources;
  KSWEEP_FIELDS(Compiled, failure, repeatable, object, extension, bytes, symbol, exports, metadata, scratch, resources);
};

// The oracle or the check, ready to run.
struct Judge {
  Program program;
  Digest object;  // of a C++ oracle
  Launch launch;
  KSWEEP_FIELDS(Judge, program, object, launch);
};

struct HeatJob {
  Capability device;
  std::vector<Entrant> entrants;
  std::optional<std::uint32_t> baseline;  // absent if it did not build
  Reference reference = Reference::baseline;
  std::optional<Judge> judge;
  bool same_bits = false;
  std::uint64_t seed = 0;
  Stage until = Stage::time;
  Timing timing;
  double timeout_seconds = 0;
  std::uint32_t repeat = 0;  // keeps a deliberate repetition from being deduplicated
  bool strict = false;
  bool confirms_all = false;  // every entrant is timed on new inputs, and not only those that differ from the baseline
  KSWEEP_FIELDS(HeatJob, device, entrants, baseline, reference, judge, same_bits, seed, until, timing, timeout_seconds,
                repeat, strict, confirms_all);
};

struct ScanJob {
  Scan scan;
  Digest object;
  std::string extension;
  KSWEEP_FIELDS(ScanJob, scan, object, extension);
};

struct Scanned {
  std::optional<Failure> failure;  // why there is no verdict
  std::int32_t returncode = 0;     // 128 and the number of a signal that ended it; -1 after a time-out
  bool timed_out = false;
  std::string output;  // its end; `log` has all of it
  Digest log;
  KSWEEP_FIELDS(Scanned, failure, returncode, timed_out, output, log);
};

using Job = std::variant<ProbeJob, ResolveJob, CompileJob, HeatJob, ScanJob>;

// `host_is_unfit`: a check of the host failed too, so any job would have. `too_large`: for its memory limit.
// `host_differs`: the headers or packages that a compile would use are not those in its key, or a scan's program is
// missing.
KSWEEP_ENUM(Cause, unknown, runner_died, host_is_unfit, too_large, host_differs)

// The job was not done, for a reason that is the worker's and not the kernel's.
struct Aborted {
  std::string reason;
  Cause cause = Cause::unknown;
  KSWEEP_FIELDS(Aborted, reason, cause);

  // Nothing is wrong with the job or with the worker; they only do not go together.
  bool is_misfit() const { return cause == Cause::too_large || cause == Cause::host_differs; }
};

// From the second on, its members answer those of Job in order.
using Answer = std::variant<Aborted, Probed, Resolved, Compiled, HeatEvidence, Scanned>;

struct Outcome {
  Answer answer;
  double seconds = 0;
  std::string worker;       // set by the coordinator,
  std::uint64_t sweep = 0;  // as is the sweep that the job ran for,
  double ended = 0;         // and the Unix time at which it heard
  KSWEEP_FIELDS(Outcome, answer, seconds, worker, sweep, ended);
};

// The blobs that a job reads: `blobs`, and the files that `manifests` list.
struct JobInputs {
  std::vector<Digest> manifests;
  std::vector<Digest> blobs;
};
JobInputs inputs_of(const Job& job);

// Whether it says that a kernel failed.
bool has_failure(const Answer& answer);

// The blobs that an answer refers to, sorted.
std::vector<Digest> outputs_of(const Answer& answer);

}  // namespace ksweep
