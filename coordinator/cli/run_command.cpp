#include <atomic>
#include <thread>

#include "common/state_dir.h"
#include "coordinator/cli/client.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/local_fleet.h"
#include "coordinator/cli/progress.h"
#include "coordinator/report/folder.h"
#include "coordinator/report/summary.h"

namespace ksweep {
namespace {

constexpr const char* kReportsFolder = "ksweep-reports";
constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> received_signal = 0;

struct Interrupted : std::exception {};

void wait_for(DirectoryLock& lock, const fs::path& state) {
  if (lock.try_lock()) return;
  std::fprintf(stderr, "Waiting for the other ksweep that is using %s\n", state.c_str());
  while (!lock.try_lock()) std::this_thread::sleep_for(std::chrono::milliseconds(50));
}

void handle_ending_signals(void (*handler)(int)) {
  for (const int signal : kEndingSignals) {
    // Under nohup, a hang-up stays ignored.
    if (std::signal(signal, handler) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
}

SweepId sweep_locally(const RunOptions& options, const Plan& plan, const Bundle& bundle) {
  LocalFleet fleet(options.state, options.worker_arguments);
  Client client(coordinator_dir(options.state), [&] {
    if (received_signal != 0) throw Interrupted();
    fleet.keep_running();
  });
  client.upload(bundle);
  ProgressDisplay display;
  return client.submit_and_wait({plan, !options.fresh}, [&](const Progress& progress) { display.show(progress); })
      .sweep;
}

// Another state folder numbers its sweeps anew, and must not replace this one's reports.
fs::path new_report_folder(SweepId sweep) {
  fs::path folder = fs::path(kReportsFolder) / std::to_string(sweep);
  for (int copy = 2; !fs::create_directories(folder); ++copy)
    folder.replace_filename(fmt::format("{}-{}", sweep, copy));
  return folder;
}

}  // namespace

int run_command(const RunOptions& options) {
  Bundle bundle;
  Plan plan = plan_sweep(options.plan, bundle);
  plan.seed = options.seed;
  check_report_folder(options.out.empty() ? kReportsFolder : options.out);
  DirectoryLock lock(coordinator_dir(options.state));
  wait_for(lock, options.state);

  SweepId id = 0;
  handle_ending_signals([](int signal) { received_signal = signal; });
  try {
    id = sweep_locally(options, plan, bundle);
  } catch (const Interrupted&) {
    std::fputs("Interrupted. What is finished is kept, and the same command resumes.\n", stderr);
    return 128 + received_signal;
  }
  handle_ending_signals(SIG_DFL);
  bundle = {};

  Store store(coordinator_dir(options.state));
  const auto sweep = store.sweep(id);
  if (!sweep) throw Error("the store has lost sweep {}", id);
  const fs::path folder = options.out.empty() ? new_report_folder(id) : options.out;
  const Json report = make_report(store, *sweep, folder);
  print(summarize(report, folder));
  return report.at("counts").at("failed") == 0 ? kExitOk : kExitNotOk;
}

}  // namespace ksweep
