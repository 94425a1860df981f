#include "coordinator/results/rows.h"

#include <fmt/core.h>

#include <algorithm>

namespace ksweep {

std::vector<const LaunchRow*> ResultRow::launches() const {
  std::vector<const LaunchRow*> found;
  for (const StepRow& step : steps) {
    if (step.launch && step.launch->object) found.push_back(&*step.launch);
  }
  return found;
}

std::vector<Digest> ResultRow::objects() const {
  std::vector<Digest> found;
  for (const LaunchRow* launch : launches()) found.push_back(launch->object);
  return found;
}

std::vector<const TimingRow*> ResultRow::timings_by_preference() const {
  std::vector<const TimingRow*> found;
  for (const Mode mode : {Mode::gpu_throughput, Mode::e2e_throughput, Mode::gpu_latency, Mode::e2e_latency}) {
    if (const auto row = std::ranges::find(timing, mode, &TimingRow::mode); row != timing.end()) found.push_back(&*row);
  }
  return found;
}

std::string name_of_result(const CaseName& name, std::string_view variant) {
  const bool is_named = variant != "default";
  return fmt::format("{} / {}{}{} on {}", name.kernel, name.scenario, is_named ? " / " : "", is_named ? variant : "",
                     name.target);
}

}  // namespace ksweep
