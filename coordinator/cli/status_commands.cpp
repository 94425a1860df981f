// The commands that show or stop a fleet's sweeps.
#include <sys/ioctl.h>
#include <unistd.h>

#include <sstream>
#include <thread>

#include "common/base/exit_status.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/progress.h"
#include "coordinator/client/connection.h"
#include "coordinator/formats/fleet_status.h"

namespace ksweep {
namespace {

// On a terminal it replaces the one before, cut to fit.
void show_frame(const std::string& frame) {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0) return print(frame + '\n');
  std::string screen = "\033[H\033[J\033[?7l";
  std::istringstream lines(frame);
  std::string line;
  for (int row = 1; row != size.ws_row && std::getline(lines, line); ++row) screen += line + '\n';
  print(screen + "\033[?7h");
}

}  // namespace

int status_command(const fs::path& state, SweepId sweep, bool as_json) {
  const auto sweeps = Client(coordinator_of(state)).ask<Sweeps>(AskSweeps{sweep}).sweeps;
  if (as_json) {
    print(sweep != 0 ? status_json(sweeps.at(0)) : status_json(sweeps));
  } else {
    print(sweep != 0 ? describe(sweeps.at(0)) : status_text(sweeps));
  }
  return kExitOk;
}

int watch_command(const fs::path& state, SweepId sweep) {
  constexpr std::size_t kEndedShown = 5;
  Client client(coordinator_of(state));
  for (std::string shown;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    auto sweeps = client.ask<Sweeps>(AskSweeps{sweep}).sweeps;
    client.persist();
    if (sweep != 0) sweep = sweeps.at(0).sweep;
    if (sweeps.size() > kEndedShown) {
      const SweepId first = sweeps[sweeps.size() - kEndedShown].sweep;
      std::erase_if(sweeps, [&](const Progress& one) { return one.state != SweepState::running && one.sweep < first; });
    }
    const std::string frame = (sweep != 0 ? describe(sweeps.at(0)) : status_text(sweeps)) + '\n' +
                              status_text(in_order(client.ask<Workers>(AskWorkers{})));
    if (std::exchange(shown, frame) != frame || isatty(STDOUT_FILENO) != 0) show_frame(frame);
    if (sweep != 0 && sweeps[0].state != SweepState::running) return kExitOk;
  }
}

int cancel_command(const fs::path& state, SweepId sweep) {
  print(describe(Client(coordinator_of(state)).ask<Sweeps>(Cancel{sweep}).sweeps.at(0)));
  return kExitOk;
}

}  // namespace ksweep
