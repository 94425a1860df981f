// What `ksweep diff` finds between two reports or two surveys. docs/gating.md says what each member means.
#pragma once

#include "coordinator/results/report.h"

namespace ksweep {

// A survey names no target and no variant.
struct ResultName : CaseName {
  // Tells apart the results of a merged report that have one name.
  struct Setting {
    std::string device;
    Digest toolchain;
    auto operator<=>(const Setting&) const = default;
  };

  std::string variant;
  std::optional<Setting> setting;
  auto operator<=>(const ResultName&) const = default;
};

// A status is a text here, since a survey's is "ok" or "failed".
struct AddedResult : ResultName {
  std::string status;
  std::string reason;
  bool new_failure = false;
};

struct RemovedResult : ResultName {
  std::string status;
};

struct StatusChange : AddedResult {
  std::string old_status;
};

// Each of the next two is about one launch of a result. `step` counts from 1, and is 0 if the result has one step.
struct ObjectChange : ResultName {
  std::uint64_t step = 0;
  Digest old_object;
  Digest new_object;
  std::string old_symbol;
  std::string new_symbol;
};

struct AmountChange {
  std::string name;
  std::uint64_t before = 0;
  std::uint64_t after = 0;
};

struct ResourceChange : ResultName {
  std::uint64_t step = 0;
  bool new_spills = false;
  std::vector<AmountChange> changes;
};

struct TimeChange : ResultName {
  Mode mode = Mode::e2e_throughput;
  double old_us = 0;
  double new_us = 0;
  double ratio = 1;
  bool same_object = false;
};

struct ToolchainChange {
  Language language{};
  std::string target;
  std::string old_version;
  std::string new_version;
  Digest old_identity;
  Digest new_identity;
  std::string name;  // of a named toolchain
};

struct DeviceChange {
  std::string target;
  std::string before;
  std::string after;
  auto operator<=>(const DeviceChange&) const = default;
};

struct ScansChange {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

struct DifferenceCounts {
  std::uint64_t matched = 0;
  std::uint64_t added = 0;
  std::uint64_t removed = 0;
  std::uint64_t statuses = 0;
  std::uint64_t objects = 0;
  std::uint64_t new_spills = 0;
  std::uint64_t new_failures = 0;
};

struct ReportDifference {
  std::int32_t schema_version = 1;
  DifferenceCounts counts;
  std::vector<AddedResult> added;
  std::vector<RemovedResult> removed;
  std::vector<StatusChange> statuses;
  std::vector<ObjectChange> objects;
  std::vector<ResourceChange> resources;
  std::vector<ToolchainChange> toolchains;
  std::vector<DeviceChange> devices;
  std::optional<ScansChange> scans;
  std::vector<TimeChange> times;
};

// One side of a comparison. It is a survey if it has the scans' status.
struct ComparedReport {
  const Report& report;
  std::optional<std::int64_t> scans_returncode;
};

ReportDifference difference_of(const ComparedReport& before, const ComparedReport& after);

// Makes two reports of one. The second has the results that have a counterpart, and the first has those counterparts
// under the same names.
std::pair<Report, Report> split_by_toolchain(const Report& report);

}  // namespace ksweep
