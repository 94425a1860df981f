// The jobs that a coordinator hands to workers, and their outcomes.
#pragma once

#include "common/model/evidence.h"

namespace ksweep {

// Something that a worker must have for a target: a language's toolchain or, without a language, a device.
struct Need {
  std::optional<Language> language;
  Target target;
  // True for the language of an oracle or a check, which runs on the CPU of the host that has the target's device.
  bool is_on_device_host = false;
  std::string toolchain;  // its name; empty for the worker's default
  auto operator<=>(const Need&) const = default;

  // The target that the toolchain builds for.
  Target build_target() const { return is_on_device_host ? Target::example_of(TargetKind::cpu) : target; }
};

// An amount of something that a code object takes, or that a device has. docs/reports.md has an object's.
struct Resource {
  std::string name;
  std::uint64_t amount = 0;
  bool operator==(const Resource&) const = default;
};

// 0 if there is no resource of that name.
std::uint64_t amount_of(const std::vector<Resource>& resources, std::string_view name);

// Raises each amount to that of the other list, and adds the resources that only the other has.
void keep_largest(std::vector<Resource>& resources, const std::vector<Resource>& others);

// A worker's answer to a need. Workers with the same identity are interchangeable.
struct Capability {
  Need need;
  Digest identity;          // none if the worker lacks it
  std::string description;  // a toolchain's version or a device's model; or why the worker lacks it
  std::string instruction_set;
  std::uint32_t gpus = 0;        // how many the worker has of such a device, unless it is its CPU
  std::vector<Resource> limits;  // that a GPU's driver states, under the names of GpuLimits' members
};

// What a worker is asked so that people can see what it can do: its CPU, each language for each kind of target, and its
// GPUs.
const std::vector<Need>& standard_needs();

struct ProbeJob {
  std::vector<Need> needs;
};

struct Probed {
  std::vector<Capability> capabilities;
};

// Asks for a Python function to be traced.
struct TraceOptions {
  Target target;
  // What the function is told of its GPU. The limits have the names of GpuLimits' members.
  std::string device_model;
  std::vector<Resource> device_limits;
  bool with_configs = false;
  // Of earlier traces, in order. The autotuner that launched such a step moves on to its next config.
  std::vector<std::uint32_t> unfit_steps;
};

// What a Python function does. Its variants have no names, and of the tensors only their own scratch.
struct Trace {
  Variant variant;  // with the first config of each autotuner
  std::vector<Autotuner> autotuners;
  std::vector<Point> configs;
  bool waits_for_device = false;  // so a graph cannot capture it
  std::vector<Digest> blobs;      // the manifests and files of its kernels, and its logs
};

// A program, and as much of a launch as can matter to its compiler.
struct BuildRequest {
  Program program;
  LaunchWithTensors launch;
  std::uint32_t threads = 1;
  std::optional<TraceOptions> trace;
};

struct ResolveJob {
  Capability toolchain;
  std::vector<BuildRequest> requests;
  double timeout_seconds = 0;
  bool is_confined = false;  // here and below: whatever the worker's own setting is
};

// Exactly what determines a code object. Its hash is the compile key.
struct CompileUnit {
  Digest toolchain;
  Program program;             // with only the sources that are really used
  std::string specialization;  // the rest, in the language's own terms
};

// How a launch relates to its kernel's `@triton.autotune`.
struct Autotuned {
  std::uint32_t configs = 0;            // 0 if they cannot be read
  std::optional<std::uint32_t> config;  // the one that the launch has
  std::string borrowed;                 // if it has none: the values that it takes from the first, as `A=1, B=2`
};

struct Resolution {
  std::optional<Failure> failure;
  CompileUnit unit;
  bool is_incomplete = false;  // the build may read files that the unit does not cover
  Digest runtime_files;        // the hash of the host's files that the code loads when it runs
  std::optional<Autotuned> autotuned;
  std::optional<Trace> trace;  // in place of a unit, if the request asked for it
};

struct Resolved {
  std::vector<Resolution> resolutions;
};

struct CompileJob {
  Capability toolchain;
  CompileUnit unit;
  BuildRequest example;  // any request that resolves to the unit
  double timeout_seconds = 0;
  std::uint64_t only_for_sweep = 0;  // keeps other sweeps from using the object of an incomplete unit
  // A compiler that learns its shared memory early stops there, if that is more than this or if `stops_at_fit` is set.
  std::uint64_t most_shared_bytes = 0;
  bool stops_at_fit = false;
  bool omits_stages = false;
  bool is_confined = false;

  bool may_stop_early() const { return most_shared_bytes > 0 || stops_at_fit; }
};

// The manifest that a compile reads. The unit of a sliced Python source lacks the line numbers, which messages need.
const Digest& sources_of(const CompileJob& job);

// The forms that a kernel takes on its way through a compiler, in order.
KSWEEP_ENUM(CodeStage, ttir, ttgir, llir, ptx, asm_)

// The text of one, as a blob in gzip's format.
struct KeptStage {
  CodeStage stage = CodeStage::ttir;
  Digest text;
  bool operator==(const KeptStage&) const = default;
};

struct Compiled {
  std::optional<Failure> failure;
  bool repeatable = true;  // false for a failure that the same input may not cause again, such as a time-out
  Digest object;           // none if the compile stopped early; it then has only `info` and its shared memory
  std::string extension;
  std::uint64_t bytes = 0;
  std::string symbol;  // where the compiler chooses it; otherwise the entry is one of `exports`
  std::vector<std::string> exports;
  LaunchInfo info;
  std::vector<Tensor> scratch;  // passed after the launch's own arguments
  std::vector<Resource> resources;
  std::vector<KeptStage> stages;
};

// The oracle or the check, ready to run.
struct ReferenceProgram {
  Program program;
  Digest object;  // of a C++ oracle
  LaunchWithTensors launch;
};

// The steps that a variant was built from.
struct VariantSources {
  std::vector<Step> steps;
};

struct HeatJob {
  Capability device;
  std::vector<HeatVariant> variants;
  std::optional<std::uint32_t> baseline;  // absent if it did not build
  ReferenceKind reference = ReferenceKind::baseline;
  std::optional<ReferenceProgram> reference_program;
  bool same_bits = false;
  std::uint64_t seed = 0;
  Stage until = Stage::time;
  Timing timing;
  double timeout_seconds = 0;
  std::uint32_t repeat = 0;  // keeps a deliberate repetition from being deduplicated
  bool strict = false;
  bool confirms_all = false;  // every variant is timed on new inputs, and not only those that differ from the baseline
  double reference_timeout_seconds = 0;     // of the oracle, the check and functions that make inputs
  std::vector<std::uint32_t> counterparts;  // as in Series
  bool is_confined = false;
  std::vector<VariantSources> to_sanitize;  // empty, or one for each variant; one without steps is not sanitized
};

// True for a tensor that no kernel gets, and that others are computed from. Checks leave it alone, like a fixed input.
bool is_only_a_source(const HeatJob& job, const Tensor& tensor);

struct ScanJob {
  Scan scan;
  Digest object;
  std::string extension;
  bool is_confined = false;
};

struct Scanned {
  std::optional<Failure> failure;  // why there is no verdict
  std::int32_t returncode = 0;     // 128 and the number of a signal that ended it; -1 after a time-out
  bool timed_out = false;
  std::string output;  // its end; `log` has all of it
  Digest log;
};

using Job = std::variant<ProbeJob, ResolveJob, CompileJob, HeatJob, ScanJob>;

// `host_is_unfit`: a check of the host failed too, so any job would have. `too_large`: for its memory limit.
// `host_differs`: the headers or packages that a compile would use are not those in its key, a scan's program is
// missing, or it cannot confine the job.
KSWEEP_ENUM(Cause, unknown, runner_died, host_is_unfit, too_large, host_differs)

// The job was not done, for a reason that is the worker's and not the kernel's.
struct Aborted {
  std::string reason;
  Cause cause = Cause::unknown;

  // Nothing is wrong with the job or with the worker; they only do not go together.
  bool is_misfit() const { return cause == Cause::too_large || cause == Cause::host_differs; }
};

// From the second on, its members answer those of Job in order.
using Answer = std::variant<Aborted, Probed, Resolved, Compiled, HeatEvidence, Scanned>;

struct Outcome {
  Answer answer;
  double seconds = 0;
  // The coordinator sets the rest.
  std::string worker;
  std::uint64_t sweep = 0;  // that the job ran for
  double ended = 0;         // the Unix time at which the outcome arrived
};

// The blobs that a job reads: `blobs`, and the files that `manifests` list.
struct JobInputs {
  std::vector<Digest> manifests;
  std::vector<Digest> blobs;
};
JobInputs inputs_of(const Job& job);

bool asks_for_sandbox(const Job& job);

// Whether it says that a kernel failed.
bool has_failure(const Answer& answer);

// The blobs that an answer refers to, sorted.
std::vector<Digest> outputs_of(const Answer& answer);

}  // namespace ksweep
