#include "coordinator/results/timeline.h"

#include <algorithm>

namespace ksweep {

void Timeline::add(const std::string& worker, bool is_heat, double ended, double seconds) {
  if (!(ended > 0 && seconds >= 0 && std::isfinite(ended - seconds))) return;
  workers_[worker][is_heat ? 1 : 0].push_back({ended - seconds, ended});
  start_ = std::min(start_, ended - seconds);
  end_ = std::max(end_, ended);
}

std::optional<TimelineRow> Timeline::row() const {
  if (workers_.empty()) return std::nullopt;
  constexpr std::size_t kSteps = 100;
  const double seconds = std::max(std::ceil((end_ - start_) * 1e3), 1.0) / 1e3;
  const auto loads = [&](const std::vector<Span>& spans) {
    std::vector<double> steps(kSteps);
    for (const Span& span : spans) {
      const double from = (span.start - start_) / seconds * kSteps;
      const double to = (span.end - start_) / seconds * kSteps;
      for (auto i = static_cast<std::size_t>(from); i < kSteps && static_cast<double>(i) < to; ++i)
        steps[i] += std::min(to, static_cast<double>(i + 1)) - std::max(from, static_cast<double>(i));
    }
    for (double& load : steps) load = std::round(load * 100) / 100;
    return steps;
  };
  TimelineRow row{seconds};
  for (const auto& [name, jobs] : workers_) row.workers.push_back({name, loads(jobs[0]), loads(jobs[1])});
  return row;
}

}  // namespace ksweep
