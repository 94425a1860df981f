#pragma once

#include <fmt/core.h>

#include <string>

#include "common/base/enum_names.h"

namespace ksweep {

// docs/reports.md says what each means.
KSWEEP_ENUM(FindingKind, unreadable, changed_file, wrong_plan, wrong_toggle, missing_heat, missing_visit,
            duplicate_visit, unbalanced_order, bad_samples, wrong_stop, worker_mismatch, wrong_worker_count,
            missing_check, failed_guard, failed_oracle, wrong_oracle_size, mixed_inputs, changed_bits, wrong_median,
            wrong_ratio, wrong_report, broken_seal)

struct Finding {
  FindingKind kind;
  std::string file;
  std::string detail;
};

// Adds findings about one file.
class Findings {
 public:
  Findings(std::vector<Finding>& all, std::string file) : all_(all), file_(std::move(file)) {}

  // Returns the condition.
  template <class... Args>
  bool require(bool condition, FindingKind kind, fmt::format_string<Args...> format, Args&&... args) const {
    if (!condition) all_.push_back({kind, file_, fmt::format(format, std::forward<Args>(args)...)});
    return condition;
  }

 private:
  std::vector<Finding>& all_;
  std::string file_;
};

}  // namespace ksweep
