// From inventories to cases.
#pragma once

#include "coordinator/inventory/bundle.h"
#include "coordinator/inventory/toolchains.h"

namespace ksweep {

struct PlanOptions {
  std::vector<fs::path> inventories;
  std::vector<std::string> targets;  // in place of the inventories' own, as is `until`
  std::optional<Until> until;
  std::vector<std::string> settings;  // NAME=VALUE, in place of the inventories' params
  std::vector<std::string> kernels;   // globs
  std::vector<std::string> scenarios;
  SearchPaths search;
  bool strict = false;
  bool sandbox = false;
  bool sanitize = false;
  fs::path state;             // none of whose files a source may include
  bool with_params = true;    // whether variants list the params that they used, which only a report needs
  bool is_resumable = false;  // whether the plan gets its `cases_key`
  std::string python;         // reads Triton kernels; empty for the default
  ToolchainOptions toolchains;
  bool omits_stages = false;
};

// Hands over the cases one at a time, in the order of the specs, and returns a plan without batches. Throws UsageError
// with all mistakes; the cases that came before are then void.
Plan plan_cases(const PlanOptions& options, Bundle& bundle, const std::function<void(Case)>& consume);

// The whole plan, with its batches of cases in the bundle.
Plan plan_sweep(const PlanOptions& options, Bundle& bundle, const std::function<void(Case&)>& amend = {});

}  // namespace ksweep
