// What a heat observed, raw. A heat validates and times some variants of one case on one device. Every figure of a
// report is derived from this, and an audit derives it again.
#pragma once

#include "common/model/plan.h"

namespace ksweep {

// Raised when a heat gains a check. Evidence is audited by its own version, and a gate validates again what an older
// version passed. Evidence of version 1 did not state it, and reads as 0.
constexpr std::uint32_t kChecksVersion = 2;

// A variant as a heat runs it. Variants of the case with equal executables are one variant of the heat.
struct HeatVariant {
  Executable executable;
  Digest build_key;
  bool deterministic = true;
  bool operator==(const HeatVariant&) const = default;
};

// The state of the buffers after a kernel ran.
struct Check {
  Digest inputs_sha256;
  Digest output_sha256;
  bool guards_intact = false;
  bool inputs_intact = false;
  bool matches_reference = false;
  std::uint64_t elements = 0;
};

// The single calls outside the rounds. `second_pattern` has other poison and guard values than `first`.
KSWEEP_ENUM_NAMED(Phase, "first repainted after_timing fresh_inputs", first, second_pattern, after_timing, fresh_inputs)

struct ValidationCall {
  Phase phase = Phase::first;
  Check check;
};

struct OutputFigures {
  std::string name;
  std::uint64_t elements = 0;
  double max_abs_error = 0;
  double atol = 0;  // the largest of any row
  double rtol = 0;
  Digest sha256;
  double rms_error = 0;
  std::optional<double> oracle_rms_error;  // of a torch oracle, when it runs in the tensors' own dtypes
};

// The checks that vary the inputs, the threads or the tools, where a case allows it.
KSWEEP_ENUM(Variation, other_threads, few_elements, other_magnitudes, sanitized, sanitized_in_part)

struct VariantEvidence {
  HeatVariant variant;
  std::optional<Failure> failure;
  std::vector<std::string> warnings;
  Digest log;
  double seconds = 0;
  std::vector<OutputFigures> outputs;  // of the first call
  std::vector<ValidationCall> validation_calls;
  std::vector<WarningKind> warning_kinds;  // of `warnings`
  std::vector<Variation> variations;       // the checks of this kind that it had

  void add(Warning warning);
  std::vector<Warning> all_warnings() const;
};

// A GPU's state at the end of a visit. A clock that cannot be read is 0.
struct Conditions {
  std::uint32_t core_mhz = 0;
  std::uint32_t memory_mhz = 0;
  std::vector<std::string> throttled;  // the causes
  std::uint32_t foreign_processes = 0;
};

// One variant's turn in a round. `variant`, here and below, is a position among the heat's variants.
struct Visit {
  std::uint32_t round = 0;
  std::uint32_t variant = 0;
  bool control = false;     // true for further instances of the first variant, which measure the noise floor
  std::uint64_t calls = 0;  // in each sample
  std::vector<double> samples_us;
  std::uint32_t threads = 0;
  Digest build_key;
  Check check;
  std::optional<Conditions> conditions;
};

KSWEEP_ENUM(Stop, fixed_rounds, clear, round_cap, time_cap)

// What a device's event timers cost.
struct TimerControl {
  std::vector<double> empty_us;        // between two events with no call
  std::vector<double> with_events_us;  // the first variant's batches by the host's clock
  std::vector<double> without_events_us;
};

// A visit that ends in two single calls, each after the inputs were overwritten: first with the same values, and then
// with values that the kernel has not seen.
struct NewInputsVisit {
  std::uint32_t round = 0;
  std::uint32_t variant = 0;
  double batch_us = 0;  // for each call of its batches
  double repeated_us = 0;
  double new_us = 0;
};

// The rounds of one timing mode.
struct Series {
  Mode mode = Mode::e2e_throughput;
  Cache cache = Cache::warm;
  bool restored_before_each_batch = false;
  std::vector<std::uint32_t> variants;  // the first one is also the control
  bool has_baseline = false;            // if so, the baseline is the first variant
  std::uint32_t samples = 0;
  double confidence = 0;
  std::uint32_t cap = 0;
  std::uint32_t rounds = 0;
  Stop stop = Stop::clear;
  std::vector<Visit> visits;  // in the order in which they ran
  std::optional<TimerControl> timer;
  std::vector<NewInputsVisit> new_inputs;
  bool has_fixed_inputs = false;  // if so, those visits end on poisoned outputs in place of new inputs
  // Empty, or for each of the heat's variants the one that it is to be compared with.
  std::vector<std::uint32_t> counterparts;

  // What a variant is compared with: its counterpart if that is in the series, and otherwise the first variant.
  std::uint32_t baseline_of(std::uint32_t variant) const;
};

struct HeatEvidence {
  std::uint32_t statistics_version = 0;
  std::string device;
  std::uint32_t threads = 0;
  std::vector<std::uint32_t> cores;  // that the kernels were pinned to
  Digest inputs_sha256;
  Digest fresh_inputs_sha256;
  std::uint32_t restarts = 0;  // of the rounds, after a variant dropped out
  std::vector<VariantEvidence> variants;
  std::vector<Series> series;
  std::string device_uuid;  // only of a GPU
  std::string driver;       // only of a GPU
  std::uint32_t checks_version = 0;
  // The host's modules and files that a Python oracle or check used, apart from NumPy, and the hash of their content.
  std::vector<std::string> reference_uses;
  Digest reference_uses_sha256;
};

// The hash of all outputs: the SHA-256 of their own hashes, in the order of their names.
Digest combined_sha256(std::vector<OutputFigures> outputs);

}  // namespace ksweep
