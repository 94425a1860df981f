// The commands that start a sweep, or see one to its end.
#include <atomic>
#include <thread>

#include "common/base/exit_status.h"
#include "common/base/state_dir.h"
#include "common/base/text.h"
#include "common/helper/toolchains.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/progress.h"
#include "coordinator/cli/report_folder.h"
#include "coordinator/client/connection.h"
#include "coordinator/client/local_fleet.h"
#include "coordinator/folder/draft.h"
#include "coordinator/folder/open_report.h"
#include "coordinator/folder/sweep_report.h"
#include "coordinator/formats/summary.h"
#include "coordinator/results/bisection.h"
#include "coordinator/results/excerpt.h"

namespace ksweep {
namespace {

constexpr std::array kEndingSignals = {SIGINT, SIGTERM, SIGHUP};

std::atomic<int> received_signal = 0;

struct Interrupted : std::exception {};

Progress follow_on_stderr(Client& client, Progress progress) {
  ProgressDisplay display;
  return follow_sweep(client, std::move(progress), [&](const Progress& now) { display.show(now); });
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
  return export_sweep(archive, snapshot, Format::text, print, folder).has_passed() ? kExitOk : kExitNotOk;
}

int judge_commit(Archive& archive, SweepId sweep, const SubmitOptions& options) {
  std::set<std::pair<CaseName, std::string>> expected;
  const ReportFile good = open_report(options.against, "", Detail::without_rounds);
  for (const ResultRow& row : good.report.results) {
    if (row.ok && !row.is_point && matches(options.plan.kernels, row.kernel) &&
        matches(options.plan.scenarios, row.scenario) && matches(options.plan.targets, row.target))
      expected.emplace(row.case_name(), row.variant);
  }
  Bisection bisection(std::move(expected));
  SweepReport(archive, archive.snapshot(sweep)).make(bisection);
  print(fmt::format("Bisect: {}: {}\n", name_of(bisection.verdict()), bisection.reason()));
  return bisection.verdict() == CommitVerdict::good  ? kExitOk
         : bisection.verdict() == CommitVerdict::bad ? kExitNotOk
                                                     : kExitSkipCommit;
}

// Which languages a compared toolchain builds depends on its programs, which the workers announce.
std::vector<NamedProgram> toolchains_of_fleet(const fs::path& state) {
  std::vector<NamedProgram> programs;
  for (const WorkerStatus& worker : Client(coordinator_of(state)).ask<Workers>(AskWorkers{}).workers)
    std::ranges::copy(worker.profile.toolchains, std::back_inserter(programs));
  return programs;
}

}  // namespace

int run_command(const fs::path& state, SubmitOptions options, bool fresh, std::vector<std::string> worker_arguments) {
  if (!options.plan.python.empty()) worker_arguments.push_back("--python=" + options.plan.python);
  std::ranges::transform(options.plan.toolchains.known, std::back_inserter(worker_arguments), toolchain_option);
  options.plan.toolchains.are_all_known = true;
  Bundle bundle;
  options.sweep.local = true;
  Submit submit = prepare_submission(options, bundle);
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
    id = follow_on_stderr(client, submit_sweep(client, std::move(submit), bundle)).sweep;
  } catch (const Interrupted&) {
    std::fputs("Interrupted. What is finished is kept, and the same command resumes.\n", stderr);
    return 128 + received_signal;
  }
  handle_ending_signals(SIG_DFL);
  bundle = {};

  Store store(coordinator_dir(state));
  const int status = conclude(store, id, options.out);
  return options.is_bisecting ? judge_commit(store, id, options) : status;
}

int submit_command(const fs::path& state, SubmitOptions options, bool wait) {
  if (!options.plan.toolchains.compared.empty()) options.plan.toolchains.known = toolchains_of_fleet(state);
  Bundle bundle;
  Submit submit = prepare_submission(options, bundle);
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
  return conclude(archive, follow_on_stderr(client, begun).sweep, options.out);
}

int wait_command(const fs::path& state, SweepId sweep, const fs::path& out) {
  if (!out.empty()) check_report_folder(out);
  const auto tell = [&](Archive& archive, const Progress& end) {
    if (!out.empty()) return conclude(archive, end.sweep, out);
    print(describe(end));
    const Snapshot snapshot = archive.snapshot(end.sweep);
    if (!snapshot.sweep.plan.against) return end.failed == 0 ? kExitOk : kExitNotOk;
    Excerpt excerpt;
    const Report head = SweepReport(archive, snapshot).make(excerpt);
    print(summarize_gate(excerpt.report()));
    return head.has_passed() ? kExitOk : kExitNotOk;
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
  return tell(archive, follow_on_stderr(client, client.ask<Sweeps>(AskSweeps{sweep}).sweeps.at(0)));
}

}  // namespace ksweep
