#include "worker/jobs/runner.h"

#include <unistd.h>

#include <algorithm>

#include "common/base/process.h"
#include "common/base/text.h"
#include "common/codec/wire.h"
#include "worker/device/parallel.h"
#include "worker/host/disk.h"
#include "worker/host/machine.h"
#include "worker/jobs/jobs.h"
#include "worker/measure/heat.h"

namespace ksweep {
namespace {

class Runner {
 public:
  Runner(const WorkerSettings& settings, const Perform& perform) : settings_(settings), perform_(perform) {}

  Outcome run(const Job& job) {
    Outcome outcome;
    try {
      if (!context_) set_up();
      const auto start = Clock::now();
      outcome.answer = attempt(job);
      outcome.seconds = seconds_since(start) - context_->take_waiting();
      kill_children(context_->helper_pids());
      examine_host(job, outcome.answer);
    } catch (const std::exception& error) {
      outcome.answer = Aborted{one_line(error.what()), Cause::host_is_unfit};
    }
    return outcome;
  }

 private:
  void set_up() {
    context_.emplace(settings_);
    // Timing takes the last core, so everything else keeps off it.
    if (settings_.compile_while_timing) pin_to(std::span(context_->cores()).first(context_->cores().size() - 1));
    set_parallel_cores(allowed_cores());
  }

  Answer attempt(const Job& job) {
    try {
      return perform_(*context_, job);
    } catch (const TooLarge& error) {
      return Aborted{error.what(), Cause::too_large};
    } catch (const std::exception& error) {
      return Aborted{one_line(error.what())};
    }
  }

  // A failure counts against a kernel only if the host is sound right after it. Throws otherwise.
  void examine_host(const Job& job, const Answer& answer) {
    const auto* aborted = std::get_if<Aborted>(&answer);
    if (aborted != nullptr ? aborted->is_misfit() : !has_failure(answer)) return;
    check_disk(settings_);
    const auto* heat = std::get_if<HeatEvidence>(&answer);
    const auto is_unchecked = [](const VariantEvidence& variant) {
      return variant.failure && variant.failure->status == Status::not_run;
    };
    if (heat == nullptr || std::ranges::any_of(heat->variants, is_unchecked)) check_tools(*context_, job);
  }

  const WorkerSettings& settings_;
  const Perform& perform_;
  std::optional<JobContext> context_;
};

void end_with_descendants(int /*signal*/) {
  kill_children();
  _exit(1);
}

}  // namespace

void serve_jobs(const WorkerSettings& settings, const Perform& perform) {
  adopt_orphans();
  std::signal(SIGTERM, end_with_descendants);
  Runner runner(settings, perform);
  while (const auto frame = read_frame(kChannelFd)) write_frame(kChannelFd, encode(runner.run(decode<Job>(*frame))));
}

}  // namespace ksweep
