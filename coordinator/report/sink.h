// A report passes through its readers one case at a time, so that none of them need hold all of it.
#pragma once

#include <functional>

#include "common/json.h"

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
  Json::array_t results;
  Json::array_t comparisons;
  Json::array_t tuning;
  std::size_t baseline = 0;  // among the results
  std::string inventory;
  ScanSummary scans;
};

class Sink {
 public:
  virtual ~Sink() = default;
  virtual void add(const CaseRows& rows) = 0;
  // The head is report.json with `results`, `comparisons` and `tuning` empty.
  virtual void finish(const Json& head) = 0;
};

}  // namespace ksweep
