#include "coordinator/report/fleet_status.h"

#include <fmt/format.h>

#include <set>

#include "common/text.h"
#include "coordinator/report/table.h"

namespace ksweep {
namespace {

std::vector<std::string> worker_cells(const WorkerStatus& worker) {
  const Host& host = worker.profile.host;
  if (host.slots == 0) return {one_line(host.worker), state_of(worker), "", "", "", "", "", "", ""};
  std::set<std::string> devices;
  std::set<std::string_view> languages;
  for (const Capability& has : worker.capabilities) {
    if (has.identity && has.need.language) languages.insert(name_of(*has.need.language));
    if (has.identity && !has.need.language) devices.insert(has.description);
  }
  const auto joined = [](const auto& names, const char* separator) {
    return names.empty() ? "-" : one_line(fmt::format("{}", fmt::join(names, separator)));
  };
  return {one_line(host.worker),
          state_of(worker),
          fmt::format("{}/{}", worker.jobs, host.slots),
          std::to_string(worker.finished),
          std::to_string(host.cores),
          format_bytes(static_cast<double>(host.memory_bytes)),
          joined(languages, " "),
          joined(worker.profile.labels, " "),
          joined(devices, ", ")};
}

}  // namespace

std::string state_of(const WorkerStatus& worker) {
  return std::string(name_of(worker.state == WorkerState::told_to_drain ? WorkerState::draining : worker.state));
}

Json status_json(const WorkerStatus& worker) {
  const Host& host = worker.profile.host;
  Json json = {{"name", host.worker},
               {"state", state_of(worker)},
               {"reason", worker.reason.empty() ? Json() : Json(worker.reason)},
               {"jobs", worker.jobs},
               {"finished", worker.finished},
               {"labels", worker.profile.labels}};
  json.update(to_json(host));
  json.erase("worker");
  for (const char* list : {"devices", "toolchains", "lacking"}) json[list] = Json::array();
  for (const Capability& has : worker.capabilities) {
    json[!has.identity       ? "lacking"
         : has.need.language ? "toolchains"
                             : "devices"]
        .push_back({{"language", to_json(has.need.language)},
                    {"target", has.need.target},
                    {"description", has.description},
                    {"identity", to_json(has.identity)}});
  }
  return json;
}

std::string status_text(const Workers& listed) {
  Table table({"name", "state", ">jobs", ">done", ">cores", ">memory", "toolchains", "labels", "devices"});
  std::string notes;
  for (const WorkerStatus& worker : listed.workers) {
    table.add(worker_cells(worker));
    if (!worker.reason.empty()) {
      notes += fmt::format("{} is {}: {}\n", one_line(worker.profile.host.worker), state_of(worker),
                           one_line(worker.reason));
    }
  }
  if (!listed.users.empty()) notes += one_line(fmt::format("Users: {}", fmt::join(listed.users, ", ")), 1 << 16) + '\n';
  return (listed.workers.empty() ? "No worker has joined. `ksweep token` gives what `ksweep-worker --join` needs.\n"
                                 : table.text("workers, which --json lists")) +
         (notes.empty() ? "" : "\n") + notes;
}

Json status_json(const Progress& progress) {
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

std::string status_text(const std::vector<Progress>& sweeps) {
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

Workers in_order(Workers listed) {
  std::ranges::sort(listed.workers, {},
                    [](const WorkerStatus& worker) { return std::string_view(worker.profile.host.worker); });
  return listed;
}

}  // namespace ksweep
