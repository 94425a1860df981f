#include "coordinator/client/local_fleet.h"

#include "common/base/state_dir.h"

namespace ksweep {
namespace {

constexpr int kMostRestarts = 10;
constexpr double kSecondsToLeave = 3;

ProcessOptions worker_options(const fs::path& state, const std::vector<std::string>& arguments) {
  ProcessOptions options{
      .command = {executable_path().parent_path() / "ksweep-worker", "--local", "--state=" + state.native()},
      .capture_output = false,
      .parent_death_signal = SIGTERM};
  options.command.insert(options.command.end(), arguments.begin(), arguments.end());
  return options;
}

}  // namespace

LocalFleet::LocalFleet(const fs::path& state, const std::vector<std::string>& worker_arguments)
    : server_(coordinator_dir(state), /*closed=*/true),
      worker_options_(worker_options(state, worker_arguments)),
      worker_(std::make_unique<Process>(worker_options_)),
      serving_(std::async(std::launch::async, [this] { server_.run(); })) {
  adopt_orphans();
}

// The coordinator goes first, so that it does not take the worker's end for the failure of its jobs.
LocalFleet::~LocalFleet() {
  server_.stop();
  if (serving_.valid()) serving_.wait();
  if (worker_->running()) ::kill(worker_->pid(), SIGTERM);
  worker_->finish(kSecondsToLeave);
  kill_children();
}

void LocalFleet::keep_running() {
  if (serving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) serving_.get();
  if (worker_->running()) return;
  kill_children();
  if (!worker_->signalled() || ++restarts_ > kMostRestarts) throw Error("the worker {}", worker_->ending());
  worker_ = std::make_unique<Process>(worker_options_);
}

}  // namespace ksweep
