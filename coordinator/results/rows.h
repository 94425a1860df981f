// The rows of a report: results, comparisons and tuning. docs/reports.md says what each member means, and
// coordinator/formats/report_keys.cpp gives each its key in report.json. An empty text or hash stands for null.
#pragma once

#include "coordinator/strategy/gate.h"

namespace ksweep {

struct CaseName {
  std::string model;
  std::string spec;
  std::string kernel;
  std::string scenario;
  std::string target;
  auto operator<=>(const CaseName&) const = default;

  const CaseName& case_name() const { return *this; }
};

struct ScanRow {
  std::string name;
  bool ok = false;
  std::optional<std::int32_t> returncode;
  bool timed_out = false;
  std::string output;
  std::string log;
  bool operator==(const ScanRow&) const = default;
};

struct StageRow {
  CodeStage stage = CodeStage::ttir;
  std::string path;
};

struct LaunchRow {
  std::string symbol;
  Digest object;
  std::vector<Resource> resources;
  std::vector<Binding> params;            // those that differ from the result's
  std::uint64_t launch_shared_bytes = 0;  // that the spec asks for, beyond the object's own
  std::optional<Occupancy> occupancy;
  std::vector<StageRow> stages;

  std::uint64_t shared_bytes() const { return amount_of(resources, "shared_bytes") + launch_shared_bytes; }
};

struct StepRow {
  StepKind kind = StepKind::launch;
  std::optional<LaunchRow> launch;
};

// What a device's event timers cost.
struct TimerRow {
  double empty_us = 0;
  double share = 0;
  double ratio = 0;
};

struct TimingRow {
  Mode mode = Mode::e2e_throughput;
  double median_us = 0;
  std::vector<double> rounds_us;
  std::optional<double> noise_floor;
  Cache cache = Cache::warm;
  std::uint32_t threads = 0;
  double gb_per_s = 0;  // both are 0 unless the spec says what a call moves or computes
  double flop_per_s = 0;
  std::vector<Conditions> conditions;
  std::optional<TimerRow> timer;
};

// The part of a result that it has only if it ran.
struct RunRow {
  std::optional<Validation> validation;
  Digest output_sha256;
};

struct PreviousRow {
  Status status = Status::not_run;
  Digest object;
  std::string device;
  Digest toolchain;
};

// How a result compares with the same result of the report that its sweep was gated on.
struct GateRow {
  Change change = Change::new_;
  std::string reason;
  bool carried = false;
  bool new_failure = false;
  std::optional<PreviousRow> previous;
};

KSWEEP_ENUM(DisagreementKind, key, object, status, verdict)

// Whether the launches of a Python function are replayed without it, or the function itself is called.
KSWEEP_ENUM(RunsIn, replay, python)

struct ResultRow : CaseName {
  std::string variant;
  bool ok = false;
  Status status = Status::not_run;
  std::string reason;
  std::string symbol;  // this and `object` are those of the first step that has an object
  Digest object;
  double seconds = 0;
  std::string worker;
  std::string device;
  std::optional<RunRow> run;
  std::vector<TimingRow> timing;
  std::optional<Language> language;
  Digest toolchain;
  std::vector<std::string> warnings;
  std::vector<WarningKind> warning_kinds;
  std::vector<Binding> params;
  std::vector<StepRow> steps;
  std::optional<Occupancy> occupancy;  // the lowest of its steps
  std::vector<std::string> notes;
  std::optional<RunsIn> runs_in;
  std::string device_uuid;
  std::vector<Resource> resources;
  std::string log;
  std::string evidence;
  std::vector<ScanRow> scans;
  std::string origin;
  bool is_point = false;
  std::optional<GateRow> against;
  std::string toolchain_name;
  std::string counterpart;  // the variant under another toolchain that it is to be compared with
  // The rest is only in a merged report.
  bool imported = false;  // from a survey file
  std::string source;
  std::vector<DisagreementKind> disagreements;

  bool has_failed() const { return !ok && status != Status::not_run; }
  const Validation* validation() const { return run && run->validation ? &*run->validation : nullptr; }
  // True if it is ok although its values were compared with nothing: it did not run, or it is its own reference.
  bool is_unchecked() const { return ok && validation() == nullptr; }
  // Its launches that have a code object, in order.
  std::vector<const LaunchRow*> launches() const;
  std::vector<Digest> objects() const;
  // The modes that it was timed in. The first is the one that stands for it.
  std::vector<const TimingRow*> timings_by_preference() const;
};

struct NewInputsRow {
  double ratio = 1;
  std::uint64_t pairs = 0;
  std::optional<Shortcut> shortcut;
};

// The baseline's name in a comparison with the report that a sweep was gated on.
constexpr std::string_view kPrevious = "previous";

struct ComparisonRow : CaseName {
  std::string device;
  Mode mode = Mode::e2e_throughput;
  std::string candidate;
  std::string baseline;
  double median = 1;
  double minimum = 1;
  double maximum = 1;
  std::uint64_t wins = 0;
  std::vector<double> rounds;
  std::optional<Interval> interval;
  Verdict verdict = Verdict::unsure;
  std::string reason;
  double confidence = 0;
  double min_effect = 0;
  std::optional<double> noise_floor;
  std::optional<Stop> stop;
  std::optional<NewInputsRow> new_inputs;
  std::optional<std::uint32_t> heats;  // of a comparison with `previous`
  std::string source;

  bool is_to_previous() const { return baseline == kPrevious; }
  bool is_regression() const { return is_to_previous() && verdict == Verdict::slower; }
  // True if one of the two variants owes its speed to repeated inputs.
  bool has_shortcut() const { return new_inputs && new_inputs->shortcut; }
};

KSWEEP_ENUM(PointOutcome, best, tied, dropped, unranked, unfit, failed)
KSWEEP_ENUM(TuningMethod, list, search, kept)

struct PointRow {
  std::string name;
  std::vector<Binding> params;
  std::optional<double> score;
  PointOutcome outcome = PointOutcome::unranked;
  std::optional<double> race_ratio;
  std::uint32_t stage = 0;  // from 1; 0 if it was not ranked
  std::string same_as;
  std::string reason;
  std::vector<Resource> resources;  // the most that any of its launches takes
};

struct CostModelRow {
  std::optional<double> rank_correlation;
  std::string choice;
  double choice_over_best = 1;
  std::optional<std::uint64_t> rank_of_best;
};

struct TuningRow : CaseName {
  std::string device;
  std::uint64_t candidates = 0;
  std::uint64_t measured = 0;
  std::vector<Binding> best;  // empty if there is none
  std::string variant;
  Mode mode = Mode::e2e_throughput;
  std::optional<double> ratio;
  std::optional<Interval> interval;
  std::optional<Verdict> verdict;
  std::vector<std::string> ties;
  TuningMethod method = TuningMethod::list;
  std::uint64_t space = 0;
  std::uint64_t tried = 0;
  std::uint64_t pruned = 0;
  std::optional<CostModelRow> cost_model;
  std::vector<PointRow> points;
  std::string baseline;  // the point that the ratios are to, if the case's baseline did not build
  // These three are only for the race of an autotuner.
  std::string tuned_variant;
  std::string autotuner;
  std::vector<Binding> key;
  std::string source;
};

// `kernel / scenario / variant on target`, without a variant named `default`.
std::string name_of_result(const CaseName& name, std::string_view variant);

}  // namespace ksweep
