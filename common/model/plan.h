// What a sweep is asked to do, with every expression evaluated and every file named by its hash.
#pragma once

#include "common/model/executable.h"
#include "common/model/launch_template.h"
#include "common/model/warning.h"

namespace ksweep {

KSWEEP_ENUM(Stage, compile, validate, time)
KSWEEP_ENUM(Mode, e2e_throughput, e2e_latency, gpu_throughput, gpu_latency)
KSWEEP_ENUM(Cache, warm, cold)

// True if the device's own timers measure it, and false if the host's clock does.
constexpr bool is_by_events(Mode mode) { return mode >= Mode::gpu_throughput; }

// From `out_of_bounds` to `nondeterministic`, an earlier status takes precedence where several apply.
KSWEEP_ENUM(Status, ok, compile_error, launch_error, out_of_bounds, input_modified, wrong_output, nondeterministic,
            crashed, timed_out, quarantined, not_run, data_race)

struct Failure {
  Status status = Status::not_run;
  std::string reason;
  Digest log;
};

// What decides whether an output is right.
KSWEEP_ENUM(ReferenceKind, baseline, oracle, check)

// How far one output was from its reference. A figure is absent if it is not finite, or if a `check` decided.
struct OutputValidation {
  std::string name;
  std::uint64_t elements = 0;
  std::optional<double> max_abs_error;
  std::optional<double> atol;
  std::optional<double> rtol;
  Digest sha256;
  // These two are present beside a torch oracle. The second is its own, when it runs in the tensors' own dtypes.
  std::optional<double> rms_error;
  std::optional<double> oracle_rms_error;
};

struct Validation {
  std::string reference;  // the name of a ReferenceKind, or "previous"
  std::uint64_t elements = 0;
  std::optional<double> max_abs_error;
  std::vector<OutputValidation> outputs;
};

// The part of a result that comes from running it. A gate carries it over if nothing has changed.
struct RunSummary {
  std::string worker;
  std::string device;
  std::optional<Validation> validation;  // absent if its values were compared with nothing
  Digest output_sha256;
  std::vector<Warning> warnings;
};

// A variant's result in the report that a sweep is gated on.
struct Previous {
  Status status = Status::not_run;
  std::optional<Executable> executable;  // with today's tolerances
  bool deterministic = true;
  Digest build_key;
  Digest toolchain;
  std::string device;
  std::string obstacle;           // why it cannot run beside today's variant
  std::optional<RunSummary> run;  // present if it passed with the same reference and settings as today's
  Digest host_files;              // the host_files_key() of that run; none in evidence of version 1
};

struct Variant {
  std::string name;
  std::vector<Tensor> tensors;  // the case's, which all of its variants agree on, and the variant's own scratch
  std::vector<Step> steps;
  std::vector<Binding> params;  // that its tensors and steps used, sorted by name
  bool deterministic = true;
  double bytes = 0;  // that a call moves, if the spec says
  double flops = 0;  // that a call computes, if the spec says
  std::optional<Previous> previous;
  std::vector<Warning> warnings;  // that planning or tracing found
  std::vector<std::string> notes;
  std::optional<Failure> trace_failure;
  std::string counterpart;  // where toolchains are compared: the name of the same variant under the first of them

  // True if its first step is the call of a Python function: before it is traced, or if it cannot be replayed.
  bool calls_python() const { return !steps.empty() && steps[0].calls_python(); }
  // Null if it has only fills and copies.
  const Step* first_launch() const {
    for (const Step& step : steps) {
      if (step.kind == StepKind::launch) return &step;
    }
    return nullptr;
  }
};

// A point of a tuning space, or a config of an autotuner.
struct Point {
  std::uint64_t number = 0;
  std::optional<double> score;
  Variant variant;
  std::uint32_t race = 0;       // the position of its autotuner among the case's; a tuning space has only race 0
  std::vector<Binding> config;  // all values of an autotuner's config
};

// A `@triton.autotune` that a variant launches. Its configs race each other, while the variant's other autotuners keep
// their first.
struct Autotuner {
  std::uint32_t variant = 0;
  std::string kernel;
  std::vector<Binding> key;  // the arguments by which Triton would remember the winner
};

// A tuned param, with the values to try.
struct Axis {
  std::string name;
  std::vector<Value> values;
  bool operator==(const Axis&) const = default;
};

// A point's number counts through the axes, the last one fastest.
struct Tuning {
  std::vector<Axis> axes;
  PointTemplate point_template;
  std::uint64_t candidates = 0;       // that `where` lets pass; an estimate in a space too large to go through
  std::vector<std::uint64_t> points;  // that are tried first
  std::uint32_t searched = 0;         // how many more points may be tried near the best ones
  // True if a gate does not search again. The points that were tried before are then among the case's variants.
  bool is_kept = false;
  std::vector<Binding> best;      // of the earlier report, if `is_kept`
  std::vector<Variant> previous;  // under a gate that searches again: the `name` and `previous` of earlier points
  std::uint32_t starts = 0;       // so many of the first `points` are those that the spec says to start with
  // From 1 on, a point stands in for a baseline that does not build, and the report has the points' resources.
  std::uint32_t rules_version = 0;
};

// docs/timing.md explains these settings.
struct Timing {
  double min_effect = 0.02;
  std::uint32_t rounds = 0;  // 0: until the verdicts are clear, or a cap is reached
  std::uint32_t max_rounds = 128;
  double max_seconds = 10;
  std::uint32_t samples = 0;  // 0: by the length of a call
  double warmup_ms = 0.1;
  double batch_ms = 0.02;
  std::vector<Mode> modes;
  Cache cache = Cache::warm;
  std::uint32_t threads = 1;
};

// A user's program that examines a code object.
struct Scan {
  std::string name;
  std::vector<std::string> command;  // with `{object}` in place of the object's path
  Digest manifest;                   // of the files that the command names, if there are any
  double timeout_seconds = 0;
};

// A kernel in a scenario, on a target.
struct Case {
  std::string model;
  std::string spec;
  std::string kernel;
  std::string scenario;
  Target target;
  std::string origin;
  std::vector<Variant> variants;
  std::uint32_t baseline = 0;
  ReferenceKind reference = ReferenceKind::baseline;
  std::optional<Program> reference_program;  // the oracle or the check
  std::vector<Arg> reference_args;           // empty if they are those of the baseline's only step
  bool same_bits = false;
  double timeout_seconds = 0;
  Stage until = Stage::time;
  Timing timing;
  std::vector<Scan> scans;
  std::optional<Tuning> tuning;
  bool is_gated = false;
  bool strict = false;
  std::vector<std::string> reference_uses;  // under a gate, the HeatEvidence::reference_uses of the earlier report
  std::uint32_t checks_version = 0;         // under a gate, that of the runs that are carried over
  // If true, the configs of all its variants' autotuners are points, and it has no `tuning`. Planning finds those of
  // Triton launches, and tracing adds those of Python functions.
  bool autotunes = false;
  std::vector<Autotuner> autotuners;
  std::vector<Point> configs;
  std::vector<Variant> previous_configs;  // under a gate, the `name` and `previous` of the earlier report's
  bool stops_at_fit = false;              // with Stage::compile: a Triton compile ends once its shared memory is known
  // Where these are 0, `timeout_seconds` holds, which is that of a kernel's call.
  double compile_timeout_seconds = 0;
  double reference_timeout_seconds = 0;
  bool omits_stages = false;
  bool is_bisecting = false;  // its gate decides by the votes of several heats
  bool sandbox = false;
  bool sanitize = false;

  double compile_timeout() const { return compile_timeout_seconds > 0 ? compile_timeout_seconds : timeout_seconds; }
  bool is_tuned() const { return tuning && !tuning->is_kept; }
  // The number of results that progress counts for it, which leaves out the configs that tracing finds.
  std::size_t most_results() const {
    return variants.size() + configs.size() + (is_tuned() ? tuning->points.size() + tuning->searched : 0);
  }
};

// Consecutive cases, stored as one blob.
struct CaseBatch {
  std::vector<Case> cases;
};

// A value of any form that a user wrote, and that ksweep only passes on to the report.
struct FreeForm {
  enum class Kind : std::uint8_t { scalar, list, map };
  Kind kind = Kind::scalar;
  std::string key;  // in the map that holds it
  Value scalar;
  std::vector<FreeForm> items;  // those of a map are sorted by key
  bool operator==(const FreeForm&) const = default;
};
constexpr std::string_view enumerator_list(FreeForm::Kind /*kind*/) { return "scalar list map"; }

// An inventory, as a report names it.
struct Model {
  std::string name;
  std::string inventory;
  std::optional<FreeForm> asset_version;
  std::optional<FreeForm> consan;
  std::optional<FreeForm> fpsan;
  std::optional<FreeForm> origin;
  bool operator==(const Model&) const = default;
};

// Cases that need the same of a worker. Each group advances on its own, so one that waits holds up no other.
struct CaseGroup {
  Digest key;
  std::vector<std::uint32_t> batches;  // that have some of its cases
};

struct Plan {
  std::vector<Model> models;
  std::uint64_t seed = 0;
  std::uint64_t pairs = 0;
  std::uint64_t cases = 0;
  std::uint64_t results = 0;
  std::vector<Digest> batches;
  std::vector<std::uint64_t> batch_starts;  // the position of each batch's first case
  std::vector<CaseGroup> groups;
  Digest against;    // the hash of the evidence of the report that the sweep is gated on
  Digest cases_key;  // of all its cases, by which `ksweep run` recognizes a sweep to resume; none for a fleet's sweep
};

}  // namespace ksweep
