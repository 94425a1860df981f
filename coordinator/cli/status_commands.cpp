// The commands that show or stop a fleet's sweeps.
#include "common/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/connection.h"
#include "coordinator/cli/progress.h"
#include "coordinator/report/table.h"

namespace ksweep {
namespace {

Json json_of(const Progress& progress) {
  const auto or_null = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
  return {{"id", progress.sweep},
          {"state", name_of(progress.state)},
          {"done", progress.done},
          {"total", progress.total},
          {"failed", progress.failed},
          {"jobs", progress.jobs},
          {"models", progress.models},
          {"owner", or_null(progress.owner)},
          {"priority", progress.priority},
          {"started", progress.started},
          {"cut_short", or_null(progress.cut_short)},
          {"waiting", to_json(progress.waits)}};
}

std::string list(const std::vector<Progress>& sweeps) {
  if (sweeps.empty()) return "There is no sweep yet.\n";
  Table table({">id", "state", ">done", ">not ok", ">jobs", ">priority", "owner", "started", "models"});
  std::string waits;
  for (const Progress& sweep : sweeps) {
    table.add({std::to_string(sweep.sweep), std::string(name_of(sweep.state)),
               fmt::format("{}/{}", sweep.done, sweep.total), std::to_string(sweep.failed), std::to_string(sweep.jobs),
               std::to_string(sweep.priority), sweep.owner.empty() ? "-" : one_line(sweep.owner),
               one_line(sweep.started), one_line(sweep.models, 60)});
    for (const Wait& wait : sweep.waits) {
      if (wait.stuck) waits += fmt::format("Sweep {} waits: {}\n", sweep.sweep, one_line(wait.reason));
    }
  }
  return table.text("sweeps, which --json lists") + (waits.empty() ? "" : "\n") + waits;
}

}  // namespace

int status_command(const fs::path& state, SweepId sweep, bool as_json) {
  const auto sweeps = Client(coordinator_of(state)).ask<Sweeps>(AskSweeps{sweep}).sweeps;
  if (!as_json) {
    print(sweep != 0 ? describe(sweeps.at(0)) : list(sweeps));
    return kExitOk;
  }
  Json all = Json::array();
  for (const Progress& progress : sweeps) all.push_back(json_of(progress));
  print(dump(sweep != 0 ? all.at(0) : all, 2) + '\n');
  return kExitOk;
}

int cancel_command(const fs::path& state, SweepId sweep) {
  print(describe(Client(coordinator_of(state)).ask<Sweeps>(Cancel{sweep}).sweeps.at(0)));
  return kExitOk;
}

}  // namespace ksweep
