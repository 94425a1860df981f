#include "coordinator/results/device_figures.h"

#include <fmt/format.h>

#include <set>

namespace ksweep {

void add_device_figures(TimingRow& timing, const Series& series, std::uint32_t variant) {
  std::vector<double> batches;
  for (const Visit& visit : series.visits) {
    if (visit.variant != variant || visit.control) continue;
    if (series.timer) batches.push_back(median(visit.samples_us) * static_cast<double>(visit.calls));
    if (visit.conditions) timing.conditions.push_back(*visit.conditions);
  }
  if (!series.timer) return;
  const double empty = median(series.timer->empty_us);
  timing.timer = {empty, empty / median(batches),
                  median(series.timer->with_events_us) / median(series.timer->without_events_us)};
}

// A sweep's results then share a few messages, so these have no counts; `conditions` has each round.
std::vector<Warning> device_warnings(const HeatEvidence& heat, std::uint32_t variant, const Timing& timing) {
  std::set<std::string> causes;
  std::set<std::uint32_t> clocks;
  bool was_shared = false;
  for (const Series& series : heat.series) {
    for (const Visit& visit : series.visits) {
      if (visit.variant != variant || visit.control || !visit.conditions) continue;
      causes.insert(visit.conditions->throttled.begin(), visit.conditions->throttled.end());
      if (visit.conditions->core_mhz > 0) clocks.insert(visit.conditions->core_mhz);
      was_shared |= visit.conditions->foreign_processes > 0;
    }
  }
  std::vector<Warning> warnings;
  if (!causes.empty())
    warnings.push_back({WarningKind::device_throttled,
                        fmt::format("the device was throttled while it was timed: {}", fmt::join(causes, ", "))});
  if (!clocks.empty() && *clocks.rbegin() > *clocks.begin() * (1 + timing.min_effect))
    warnings.push_back(
        {WarningKind::device_clock, "the device's clock moved by more than `min_effect` between the rounds"});
  if (was_shared)
    warnings.push_back({WarningKind::device_shared, "another process was on the device while it was timed"});
  return warnings;
}

}  // namespace ksweep
