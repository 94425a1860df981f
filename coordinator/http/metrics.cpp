#include "coordinator/http/metrics.h"

#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/formats/fleet_status.h"

namespace ksweep {
namespace {

class Exposition {
 public:
  void family(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += fmt::format("# HELP ksweep_{0} {1}\n# TYPE ksweep_{0} {2}\n", name, help,
                         name.ends_with("_total") ? "counter" : "gauge");
  }

  void sample(std::uint64_t amount) { text_ += fmt::format("ksweep_{} {}\n", name_, amount); }

  void sample(std::string_view label, std::string_view value, std::uint64_t amount) {
    text_ += fmt::format("ksweep_{}{{{}=\"{}\"}} {}\n", name_, label,
                         replaced(replaced(one_line(value), "\\", "\\\\"), "\"", "\\\""), amount);
  }

  const std::string& text() const { return text_; }

 private:
  std::string_view name_;
  std::string text_;
};

}  // namespace

std::string metrics_of(const std::vector<Progress>& sweeps, const std::vector<WorkerStatus>& workers) {
  Exposition out;
  out.family("build_info", "The coordinator's version.");
  out.sample("version", KSWEEP_VERSION, 1);
  out.family("sweeps_running", "Sweeps that have not ended.");
  out.sample(std::ranges::count(sweeps, SweepState::running, &Progress::state));

  const auto of_sweeps = [&](std::string_view name, std::string_view help, const auto& amount) {
    out.family(name, help);
    for (const Progress& sweep : sweeps) out.sample("sweep", std::to_string(sweep.sweep), std::invoke(amount, sweep));
  };
  of_sweeps("sweep_results", "Results that it has in all.", &Progress::total);
  of_sweeps("sweep_results_done", "Results that are done.", &Progress::done);
  of_sweeps("sweep_results_failed", "Results that are not ok.", &Progress::failed);
  of_sweeps("sweep_jobs_running", "Jobs on workers.", &Progress::jobs);
  of_sweeps("sweep_jobs_waiting", "Jobs that wait for a worker.", [](const Progress& sweep) {
    std::uint64_t jobs = 0;
    for (const Demand& demand : sweep.demands) jobs += demand.jobs;
    return jobs;
  });
  of_sweeps("sweep_stuck", "1 if some of it waits for more than time.",
            [](const Progress& sweep) { return std::ranges::any_of(sweep.waits, &Wait::stuck) ? 1 : 0; });

  out.family("workers", "Workers in each state.");
  for (const std::string_view state : names_in<WorkerState>()) {
    if (state != name_of(WorkerState::told_to_drain))
      out.sample("state", state, std::ranges::count(workers, enum_named<WorkerState>(state).value(), state_of));
  }
  const auto of_workers = [&](std::string_view name, std::string_view help, const auto& amount) {
    out.family(name, help);
    for (const WorkerStatus& worker : workers) {
      if (worker.state != WorkerState::offline)
        out.sample("worker", worker.profile.host.worker, std::invoke(amount, worker));
    }
  };
  of_workers("worker_slots", "Jobs that it can run at a time.",
             [](const WorkerStatus& worker) { return worker.profile.host.slots; });
  of_workers("worker_jobs", "Jobs that it holds.", &WorkerStatus::jobs);
  of_workers("worker_jobs_finished_total", "Jobs since it or the coordinator started.", &WorkerStatus::finished);
  return out.text();
}

}  // namespace ksweep
