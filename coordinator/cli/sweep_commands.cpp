// The commands that start a sweep, or see one to its end.
#include <atomic>
#include <thread>

#include "common/state_dir.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/connection.h"
#include "coordinator/cli/local_fleet.h"
#include "coordinator/cli/progress.h"
#include "coordinator/cli/report_folder.h"
#include "coordinator/compare/past.h"
#include "coordinator/report/draft.h"
#include "coordinator/report/evidence_files.h"
#include "coordinator/report/folder.h"
#include "coordinator/report/summary.h"
#include "coordinator/report/sweep_report.h"

namespace ksweep {
namespace {

constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> received_signal = 0;

struct Interrupted : std::exception {};

Submit prepare(const SweepOptions& options, Bundle& bundle) {
  if (options.retry != 0) return {.terms = options.terms, .retry = options.retry};
  if (options.plan.inventories.empty()) throw UsageError("name an inventory, or a sweep with --retry");
  std::optional<Past> past;
  if (!options.against.empty()) past.emplace(options.against);
  std::set<std::string> surveys;
  const auto finish_case = [&](Case& planned) {
    if (!options.out.empty()) surveys.insert(survey_path(planned.model, planned.target));
    if (past) past->attach(planned, options.seed, bundle);
  };
  Submit submit{.plan = plan_sweep(options.plan, bundle, finish_case), .terms = options.terms};
  if (!options.out.empty()) check_report_folder(options.out, surveys);
  if (past) submit.plan.against = past->evidence_sha256();
  submit.plan.seed = options.seed;
  return submit;
}

void wait_for(DirectoryLock& lock, const fs::path& state) {
  for (bool said = false; !lock.try_lock(); std::this_thread::sleep_for(std::chrono::milliseconds(50))) {
    if (is_served(state)) {
      throw Error("`ksweep serve` is using {}; use `ksweep submit`, or give this run its own --state", state.native());
    }
    if (!std::exchange(said, true))
      std::fprintf(stderr, "Waiting for the other ksweep that is using %s\n", state.c_str());
  }
}

void handle_ending_signals(void (*handler)(int)) {
  for (const int signal : kEndingSignals) {
    // Under nohup, a hang-up stays ignored.
    if (std::signal(signal, handler) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
}

int conclude(Archive& archive, SweepId sweep, const fs::path& out) {
  const Snapshot snapshot = archive.snapshot(sweep);
  const fs::path folder = report_folder_for(archive, snapshot, out);
  return has_passed(export_sweep(archive, snapshot, Format::text, print, folder)) ? kExitOk : kExitNotOk;
}

}  // namespace

int run_command(const fs::path& state, const SweepOptions& options, bool fresh,
                std::vector<std::string> worker_arguments) {
  if (!options.plan.python.empty()) worker_arguments.push_back("--python=" + options.plan.python);
  Bundle bundle;
  Submit submit = prepare(options, bundle);
  submit.terms.local = true;
  submit.resume = !fresh;
  check_out(options.out);
  DirectoryLock lock(coordinator_dir(state));
  wait_for(lock, state);
  if (!DirectoryLock(worker_dir(state)).lock_within(5))
    throw Error("a worker is using {}; give this run its own --state", state.native());

  SweepId id = 0;
  handle_ending_signals([](int signal) { received_signal = signal; });
  try {
    LocalFleet fleet(state, worker_arguments);
    Client client(coordinator_dir(state), [&] {
      if (received_signal != 0) throw Interrupted();
      fleet.keep_running();
    });
    id = follow_sweep(client, submit_sweep(client, std::move(submit), bundle)).sweep;
  } catch (const Interrupted&) {
    std::fputs("Interrupted. What is finished is kept, and the same command resumes.\n", stderr);
    return 128 + received_signal;
  }
  handle_ending_signals(SIG_DFL);
  bundle = {};

  Store store(coordinator_dir(state));
  return conclude(store, id, options.out);
}

int submit_command(const fs::path& state, const SweepOptions& options, bool wait) {
  Bundle bundle;
  Submit submit = prepare(options, bundle);
  wait |= !options.out.empty();
  if (wait) check_out(options.out);
  Client client(coordinator_of(state));
  const Progress begun = submit_sweep(client, std::move(submit), bundle);
  if (!wait) {
    print(fmt::format("{}\n", begun.sweep));
    return kExitOk;
  }
  bundle = {};
  std::fprintf(stderr, "Ctrl-C ends only the waiting; `ksweep cancel %ju` ends the sweep\n",
               std::uintmax_t{begun.sweep});
  client.persist();
  RemoteArchive archive(client);
  return conclude(archive, follow_sweep(client, begun).sweep, options.out);
}

int wait_command(const fs::path& state, SweepId sweep, const fs::path& out) {
  if (!out.empty()) check_report_folder(out);
  const auto tell = [&](Archive& archive, const Progress& end) {
    if (!out.empty()) return conclude(archive, end.sweep, out);
    print(describe(end));
    const Snapshot snapshot = archive.snapshot(end.sweep);
    if (!snapshot.sweep.plan.against) return end.failed == 0 ? kExitOk : kExitNotOk;
    Excerpt excerpt;
    const Json head = SweepReport(archive, snapshot).make(excerpt);
    print(summarize_gate(excerpt.report()));
    return has_passed(head) ? kExitOk : kExitNotOk;
  };
  const Destination coordinator = coordinator_of(state);
  if (std::holds_alternative<fs::path>(coordinator) && !is_served(state) && Store::exists(coordinator_dir(state))) {
    Store store(coordinator_dir(state));
    if (const Progress stored = store.progress(store.existing(sweep)); stored.state != SweepState::running)
      return tell(store, stored);
  }
  Client client(coordinator);
  client.persist();
  RemoteArchive archive(client);
  return tell(archive, follow_sweep(client, client.ask<Sweeps>(AskSweeps{sweep}).sweeps.at(0)));
}

}  // namespace ksweep
