// Each command returns its exit status, or throws: UsageError for status 2, anything else for 3.
#pragma once

#include "common/json.h"
#include "coordinator/inventory/planner.h"

namespace ksweep {

constexpr int kExitOk = 0;
constexpr int kExitNotOk = 1;
constexpr int kExitUsage = 2;
constexpr int kExitUnusable = 3;

int plan_command(const PlanOptions& options, bool as_json);

struct RunOptions {
  PlanOptions plan;
  fs::path state;
  fs::path out;  // by default a new folder for each sweep
  std::uint64_t seed = 0;
  bool fresh = false;
  std::vector<std::string> worker_arguments;
};
int run_command(const RunOptions& options);

KSWEEP_ENUM(Format, text, json)
// `sweep` is a number or `last`.
int report_command(const fs::path& state, const std::string& sweep, const fs::path& out, Format format);

int audit_command(const fs::path& report);

// To stdout. Throws Error if it cannot be written.
void print(std::string_view text);

}  // namespace ksweep
