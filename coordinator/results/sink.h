// A report is passed to a sink one case at a time, so that no file format needs to hold all of it in memory.
#pragma once

#include <algorithm>

#include "coordinator/results/report.h"

namespace ksweep {

using Write = std::function<void(std::string_view)>;

// The `sweep_*` keys of a survey file.
struct ScanSummary {
  std::int64_t returncode = 0;
  bool timed_out = false;
  double timeout_seconds = 0;

  // A time-out comes first, and then the first failure.
  void add(const ScanSummary& other) {
    if (other.timed_out || returncode == 0) returncode = other.returncode;
    timed_out |= other.timed_out;
    timeout_seconds = std::max(timeout_seconds, other.timeout_seconds);
  }
};

// What one case adds to the lists of report.json, and to its survey file.
struct CaseRows {
  std::vector<ResultRow> results;
  std::vector<ComparisonRow> comparisons;
  std::vector<TuningRow> tuning;
  std::size_t baseline = 0;  // among the results
  std::string inventory;
  ScanSummary scans;
};

class Sink {
 public:
  virtual ~Sink() = default;
  virtual void add(const CaseRows& rows) = 0;
  // Comes after all cases.
  virtual void finish(const Report& head) = 0;
};

// Takes the rows out of a report, case by case, and leaves its head.
std::vector<CaseRows> take_cases(Report& report);

}  // namespace ksweep
