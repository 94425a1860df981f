// What a sweep is asked to do, with every expression evaluated and every file named by its hash.
#pragma once

#include <string>

#include "common/digest.h"
#include "common/value.h"
#include "common/warning.h"

namespace ksweep {

KSWEEP_ENUM(Language, cpp, torch, triton, cuda, hip, opencl, numpy)
KSWEEP_ENUM(Stage, compile, validate, time)
KSWEEP_ENUM(Access, in, out, inout, scratch)
KSWEEP_ENUM(InitKind, poison, randn, rand, zeros, ones, arange, randint, expr, file, pointers)
KSWEEP_ENUM(ArgKind, tensor, scalar, constexpr_, tuple, function)
KSWEEP_ENUM(Mode, e2e_throughput, e2e_latency, gpu_throughput, gpu_latency)
KSWEEP_ENUM(Cache, warm, cold)

constexpr bool is_by_events(Mode mode) { return mode >= Mode::gpu_throughput; }

struct Binding {
  std::string name;
  Value value;
  KSWEEP_FIELDS(Binding, name, value);
};

struct Init {
  InitKind kind = InitKind::poison;
  std::int64_t low = 0;  // randint
  std::int64_t high = 0;
  std::string expr;  // of the flat index `i` and of `names`
  std::vector<Binding> names;
  Digest file;
  std::vector<std::string> pointers;  // the tensors whose addresses it holds
  KSWEEP_FIELDS(Init, kind, low, high, expr, names, file, pointers);
};

struct Tensor {
  std::string name;
  DType dtype = DType::fp32;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;  // in elements; empty if row-major
  Access access = Access::in;
  Init init;
  double rtol = 0;
  std::optional<double> atol;  // if absent, rtol times the largest finite reference value in the row
  std::int64_t offset = 0;     // in elements, from an aligned address to the first
  KSWEEP_FIELDS(Tensor, name, dtype, shape, strides, access, init, rtol, atol, offset);

  std::size_t elements() const;
  // Elements from the first to the last in memory, with the gaps that strides leave.
  std::size_t extent() const;
  bool is_output() const { return access == Access::out || access == Access::inout; }
  bool is_input() const { return access == Access::in || access == Access::inout; }
  // Checks give other values only to random inputs, since a kernel may rely on the values of any other.
  bool is_random_float() const {
    return is_input() && elements() > 0 && (init.kind == InitKind::randn || init.kind == InitKind::rand);
  }
  bool is_random() const {
    return is_random_float() || (is_input() && elements() > 0 && init.kind == InitKind::randint);
  }
};

struct Arg {
  std::string name;
  ArgKind kind = ArgKind::scalar;
  std::string tensor;  // the name of the tensor passed, which differs from `name` for an alias
  std::optional<DType> dtype;
  Value value;         // also a function's name, a named tuple's fields with spaces between, or a descriptor's padding
  std::string parent;  // the tuple that it is a member of, and follows in the list
  std::vector<std::int64_t> block_shape;  // of a tensor that is passed as a descriptor
  KSWEEP_FIELDS(Arg, name, kind, tensor, dtype, value, parent, block_shape);
};

struct Launch {
  std::vector<Tensor> tensors;
  std::vector<Arg> args;
  std::vector<std::int64_t> grid;
  std::vector<std::int64_t> block;
  std::int64_t shared_bytes = 0;
  std::optional<std::int64_t> num_warps;
  std::optional<std::int64_t> num_stages;
  KSWEEP_FIELDS(Launch, tensors, args, grid, block, shared_bytes, num_warps, num_stages);

  const Tensor* find_tensor(std::string_view name) const;
};

struct SourceFile {
  std::string path;  // relative to the folder of the main file; it may start with ".."
  Digest sha256;
  KSWEEP_FIELDS(SourceFile, path, sha256);
};

// A main source file, which comes first, and what it may need. Stored as a blob, so that programs share it.
struct Manifest {
  std::vector<SourceFile> files;
  KSWEEP_FIELDS(Manifest, files);
};

struct Program {
  Language language = Language::cpp;
  Digest manifest;
  std::string entry;
  std::vector<std::string> flags;
  KSWEEP_FIELDS(Program, language, manifest, entry, flags);
};

// From `out_of_bounds` to `nondeterministic`, an earlier status takes precedence where several apply.
KSWEEP_ENUM(Status, ok, compile_error, launch_error, out_of_bounds, input_modified, wrong_output, nondeterministic,
            crashed, timed_out, quarantined, not_run)

// All that is needed to run a variant again.
struct Descriptor {
  Digest object;
  std::string symbol;
  Launch launch;         // without constexprs, and with the scratch that the compiler asked for
  std::string metadata;  // the compiler's, as a JSON object
  std::string instruction_set;
  Digest sources;  // the manifest that an interpreter runs; `launch` then keeps its constexprs
  KSWEEP_FIELDS(Descriptor, object, symbol, launch, metadata, instruction_set, sources);
};

// A variant's result in the report that a sweep is held against.
struct Previous {
  Status status = Status::not_run;
  std::optional<Descriptor> descriptor;  // with today's tolerances
  bool deterministic = true;
  Digest build_key;
  Digest toolchain;
  std::string device;
  std::string obstacle;  // why it cannot run beside the variant
  std::string proof;     // the keys of its row that validation gave, as JSON, if that was on today's terms
  Digest host_files;     // the host_files_key() of that validation; none in a plan of evidence version 1
  KSWEEP_FIELDS(Previous, status, descriptor, deterministic, build_key, toolchain, device, obstacle, proof, host_files);
};

struct Variant {
  std::string name;
  Program program;
  Launch launch;
  bool deterministic = true;
  double bytes = 0;  // that a call moves, and
  double flops = 0;  // that it computes, if the spec says
  std::optional<Previous> previous;
  std::vector<Warning> warnings;  // that planning found
  KSWEEP_FIELDS(Variant, name, program, launch, deterministic, bytes, flops, previous, warnings);
};

struct Axis {
  std::string name;
  std::vector<Value> values;
  KSWEEP_FIELDS(Axis, name, values);
};

// A point's number counts through the axes, the last one fastest.
struct Tuning {
  std::vector<Axis> axes;
  std::string recipe;                 // a Recipe, as JSON
  std::uint64_t candidates = 0;       // that `where` lets pass; an estimate in a space too large to go through
  std::vector<std::uint64_t> points;  // that are tried first
  std::uint32_t searched = 0;         // how many more may be tried around the leaders
  // Under a gate the points are those that were tried before, and are among the variants. `best` is the JSON of then.
  bool is_kept = false;
  std::string best;
  std::vector<Variant> previous;  // under a gate that tunes anew: the `name` and `previous` of the points that had one
  KSWEEP_FIELDS(Tuning, axes, recipe, candidates, points, searched, is_kept, best, previous);
};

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
  KSWEEP_FIELDS(Timing, min_effect, rounds, max_rounds, max_seconds, samples, warmup_ms, batch_ms, modes, cache,
                threads);
};

// A user's program that examines a code object.
struct Scan {
  std::string name;
  std::vector<std::string> command;  // with `{object}` in place of the object's path
  Digest manifest;                   // of the files that it names, if there are any
  double timeout_seconds = 0;
  KSWEEP_FIELDS(Scan, name, command, manifest, timeout_seconds);
};

// What decides whether an output is right.
KSWEEP_ENUM(Reference, baseline, oracle, check)

struct Case {
  std::string model;
  std::string spec;
  std::string kernel;
  std::string scenario;
  std::string target;
  std::string origin;
  std::vector<Variant> variants;
  std::uint32_t baseline = 0;
  Reference reference = Reference::baseline;
  std::optional<Program> judge;  // the oracle or the check
  bool same_bits = false;
  double timeout_seconds = 0;
  Stage until = Stage::time;
  Timing timing;
  std::vector<Scan> scans;
  std::optional<Tuning> tuning;
  bool is_gated = false;
  bool strict = false;
  std::vector<std::string> judge_uses;  // under a gate, the HeatEvidence::judge_uses of the earlier report
  std::uint32_t checks_version = 0;     // under a gate, that of the validations that are carried over
  KSWEEP_FIELDS(Case, model, spec, kernel, scenario, target, origin, variants, baseline, reference, judge, same_bits,
                timeout_seconds, until, timing, scans, tuning, is_gated, strict, judge_uses, checks_version);

  bool is_tuned() const { return tuning && !tuning->is_kept; }
  // What progress counts it as.
  std::size_t most_results() const {
    return variants.size() + (is_tuned() ? tuning->points.size() + tuning->searched : 0);
  }
};

// Consecutive cases, stored as one blob.
struct CaseBatch {
  std::vector<Case> cases;
  KSWEEP_FIELDS(CaseBatch, cases);
};

struct Model {
  std::string name;
  std::string inventory;
  std::string carried;  // a JSON object of the inventory's keys that are only passed on to the report
  KSWEEP_FIELDS(Model, name, inventory, carried);
};

// Cases that need the same of a worker. Each strand advances on its own, so one that waits holds up no other.
struct Strand {
  Digest key;
  std::vector<std::uint32_t> batches;  // that have some of its cases
  KSWEEP_FIELDS(Strand, key, batches);
};

struct Plan {
  std::vector<Model> models;
  std::uint64_t seed = 0;
  std::uint64_t pairs = 0;
  std::uint64_t cases = 0;
  std::uint64_t results = 0;
  std::vector<Digest> batches;
  std::vector<std::uint64_t> batch_starts;  // the position of each batch's first case
  std::vector<Strand> strands;
  Digest against;  // the hash of the evidence of the report that it is held against
  KSWEEP_FIELDS(Plan, models, seed, pairs, cases, results, batches, batch_starts, strands, against);
};

// The target without the device model that may follow a colon.
inline std::string_view architecture_of(std::string_view target) { return target.substr(0, target.find(':')); }

inline bool is_of_model(std::string_view target, std::string_view model) {
  const std::size_t colon = target.find(':');
  return colon == std::string_view::npos || model.find(target.substr(colon + 1)) != std::string_view::npos;
}

inline bool is_interpreter(std::string_view target) { return architecture_of(target) == "interpreter"; }

// Code for these is built for the model of device that the compiler's host has.
inline bool is_built_in_place(std::string_view target) {
  return architecture_of(target) == "cpu" || architecture_of(target) == "opencl";
}

bool serves(Language language, std::string_view target);

}  // namespace ksweep
