// A whole report. docs/reports.md says what each member means. A report's head is a Report without its three lists of
// rows; a large report is never in memory as more than that.
#pragma once

#include "coordinator/results/rows.h"

namespace ksweep {

// Of report.json, whose readers an added key does not disturb.
constexpr int kReportVersion = 1;

struct SweepRow {
  SweepId id = 0;
  SweepState state = SweepState::finished;
  std::string started;
  std::string finished;
  std::optional<std::uint64_t> seed;
  Digest evidence_sha256;
  std::string cut_short;
  SweepId retry_of = 0;
};

// A Model under its keys in report.json.
struct ModelRow : Model {};

// A survey has only `results` and `failed`, and only a merged report has the last two.
struct Counts {
  std::optional<std::uint64_t> pairs;
  std::uint64_t results = 0;
  std::uint64_t failed = 0;
  std::optional<std::uint64_t> code_objects;
  std::optional<std::uint64_t> compiles;
  std::optional<std::uint64_t> measurements;
  std::optional<std::uint64_t> unchecked;
  std::optional<std::uint64_t> regressions;
  std::optional<std::uint64_t> disagreements;
};

struct GateCounts {
  Digest evidence_sha256;
  std::uint64_t identical = 0;
  std::uint64_t changed = 0;
  std::uint64_t not_comparable = 0;
  std::uint64_t added = 0;
  std::uint64_t new_failures = 0;
  std::uint64_t regressions = 0;
};

struct WorkCounts {
  std::uint64_t builds = 0;
  std::uint64_t compile_keys = 0;
  double compile_seconds = 0;
  double compile_seconds_saved = 0;
  std::uint64_t timed_results = 0;
  std::uint64_t heats = 0;
  double heat_seconds = 0;
};

struct VerdictCount {
  Verdict verdict = Verdict::unsure;
  std::uint64_t count = 0;
};

// One variant against its baseline, over all cases.
struct CandidateRow {
  std::string model;
  std::string target;
  std::string device;
  Mode mode = Mode::e2e_throughput;
  std::string candidate;
  std::string baseline;
  std::uint64_t cases = 0;
  std::uint64_t better_medians = 0;
  std::uint64_t all_rounds_better = 0;
  std::uint64_t all_rounds_worse = 0;
  double geometric_mean = 1;
  std::vector<VerdictCount> verdicts;
};

struct CodeObjectRow {
  Digest sha256;
  std::string target;
  std::string symbol;
  std::optional<std::uint64_t> bytes;
  std::vector<Resource> resources;
  std::vector<ScanRow> scans;
  std::vector<std::string> symbols;
  std::uint64_t results = 0;
  std::string path;
};

// A device or a toolchain that a sweep was pinned to.
struct PinRow {
  std::optional<Language> language;
  std::string target;
  std::string description;
  std::string instruction_set;
  Digest identity;
  std::string name;  // of a named toolchain
  bool operator==(const PinRow&) const = default;
};

struct DeviceRow : PinRow {};
struct ToolchainRow : PinRow {};

struct DriverRow {
  std::string worker;
  std::string device;
  std::string device_uuid;
  std::string version;
  auto operator<=>(const DriverRow&) const = default;
};

struct Environments {
  std::vector<Host> hosts;
  std::vector<DeviceRow> devices;
  std::vector<DriverRow> drivers;
  std::vector<ToolchainRow> toolchains;
  std::vector<std::uint32_t> threads;
};

// How many jobs a worker ran at once, on average, in each hundredth of the sweep.
struct WorkerLoad {
  std::string worker;
  std::vector<double> compiles;
  std::vector<double> heats;
};

struct TimelineRow {
  double seconds = 0;
  std::vector<WorkerLoad> workers;
};

// A sweep or a survey that went into a merged report.
struct SourceRow {
  std::string source;
  std::string name;
  bool has_evidence = false;
  std::string warning;
  std::string started;
  std::string path;
  std::optional<SweepRow> sweep;
  Counts counts;
  std::optional<GateCounts> against;
  std::optional<TimelineRow> timeline;
};

struct ClaimedResult {
  Digest toolchain;
  Status status = Status::ok;
  Digest object;
};

struct ClaimedComparison {
  Verdict verdict = Verdict::unsure;
  double median = 1;
};

// What one source says in a disagreement: a result, or a comparison.
struct ClaimRow {
  std::string source;
  std::string kernel;
  std::string scenario;
  std::string device;
  std::optional<ClaimedResult> result;
  std::optional<ClaimedComparison> comparison;
  std::string reason;
};

struct DisagreementRow : CaseName {
  std::string variant;
  DisagreementKind kind = DisagreementKind::status;
  std::string reason;
  std::vector<ClaimRow> claims;
};

struct Report {
  std::int32_t schema_version = kReportVersion;
  SweepRow sweep;
  std::vector<SourceRow> sources;  // empty unless it is merged
  std::vector<ModelRow> models;
  Counts counts;
  std::optional<GateCounts> against;
  WorkCounts work;
  std::optional<std::vector<DisagreementRow>> disagreements;  // absent unless it is merged
  std::vector<ResultRow> results;
  std::vector<ComparisonRow> comparisons;
  std::vector<CandidateRow> candidates;
  std::vector<CodeObjectRow> code_objects;  // sorted by hash
  std::vector<TuningRow> tuning;
  Environments environments;
  std::optional<TimelineRow> timeline;

  // Under a gate, only new failures and regressions count against a report.
  bool has_passed() const;
  // Null if it lists no such object.
  const CodeObjectRow* find_object(const Digest& sha256) const;
  std::span<const DisagreementRow> all_disagreements() const;
  // "Sweep 3 (unfinished)", "Merge of 2 sources".
  std::string name() const;
};

double rounded_to_milliseconds(double seconds);

}  // namespace ksweep
