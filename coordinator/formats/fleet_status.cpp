#include "coordinator/formats/fleet_status.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "common/base/text.h"
#include "common/codec/old_formats.h"
#include "common/codec/stored_json.h"
#include "coordinator/formats/table.h"

namespace ksweep {
namespace {

std::vector<std::string> worker_cells(const WorkerStatus& worker) {
  const Host& host = worker.profile.host;
  if (host.slots == 0)
    return {one_line(host.worker), std::string(describe(worker.state)), "", "", "", "", "", "", "", "", ""};
  std::set<std::string> devices;
  std::set<std::string_view> languages;
  std::set<std::string_view> named;
  for (const NamedProgram& program : worker.profile.toolchains) named.insert(program.toolchain);
  for (const Capability& has : worker.capabilities) {
    if (has.identity && has.need.language) languages.insert(name_of(*has.need.language));
    if (has.identity && !has.need.language) devices.insert(has.description);
  }
  const auto joined = [](const auto& names, const char* separator) {
    return names.empty() ? "-" : one_line(fmt::format("{}", fmt::join(names, separator)));
  };
  return {one_line(host.worker),
          std::string(describe(worker.state)),
          fmt::format("{}/{}", worker.jobs, host.slots),
          std::to_string(worker.finished),
          std::to_string(host.cores),
          format_bytes(static_cast<double>(host.memory_bytes)),
          joined(languages, " "),
          named.empty() ? "" : joined(named, " "),
          replaced(std::string(name_of(worker.profile.sandbox)), "_", " "),
          joined(worker.profile.labels, " "),
          joined(devices, ", ")};
}

struct CapabilityRow : StoredNeed {
  std::string description;
  Digest identity;
};

struct ProgramRow : NamedProgram {};

struct WorkerRow : Host {
  WorkerState state = WorkerState::offline;
  std::string reason;
  std::uint64_t jobs = 0;
  std::uint64_t finished = 0;
  std::vector<std::string> labels;
  std::vector<CapabilityRow> devices;
  std::vector<CapabilityRow> toolchains;
  std::vector<CapabilityRow> lacking;
  std::vector<ProgramRow> named_toolchains;
  SandboxUse sandbox = SandboxUse::on_request;
};

struct ProgressRow : Progress {};

struct FleetRows {
  std::vector<ProgressRow> sweeps;
  std::vector<WorkerRow> workers;
};

KSWEEP_JSON(CapabilityRow, KSWEEP_KEY("language", language, always), KSWEEP_KEY("target", target, always),
            KSWEEP_KEY("description", description, always), KSWEEP_KEY("identity", identity, always),
            KSWEEP_KEY("name", toolchain, omit_if_empty))
KSWEEP_JSON(ProgramRow, KSWEEP_KEY("name", toolchain, always), KSWEEP_KEY("kind", kind, always),
            KSWEEP_KEY("program", command, always))
KSWEEP_JSON(WorkerRow, KSWEEP_KEY("name", worker, always), KSWEEP_KEY("state", state, always),
            KSWEEP_KEY("reason", reason, null_if_empty), KSWEEP_KEY("jobs", jobs, always),
            KSWEEP_KEY("finished", finished, always), KSWEEP_KEY("labels", labels, always),
            KSWEEP_KEY("hostname", hostname, always), KSWEEP_KEY("system", system, always),
            KSWEEP_KEY("cpu", cpu, always), KSWEEP_KEY("cores", cores, always),
            KSWEEP_KEY("memory_bytes", memory_bytes, always), KSWEEP_KEY("slots", slots, always),
            KSWEEP_KEY("compile_while_timing", compile_while_timing, always), KSWEEP_KEY("version", version, always),
            KSWEEP_KEY("devices", devices, always), KSWEEP_KEY("toolchains", toolchains, always),
            KSWEEP_KEY("lacking", lacking, always), KSWEEP_KEY("named_toolchains", named_toolchains, always),
            KSWEEP_KEY("sandbox", sandbox, always))
KSWEEP_JSON(ProgressRow, KSWEEP_KEY("id", sweep, always), KSWEEP_KEY("state", state, always),
            KSWEEP_KEY("done", done, always), KSWEEP_KEY("total", total, always), KSWEEP_KEY("failed", failed, always),
            KSWEEP_KEY("jobs", jobs, always), KSWEEP_KEY("models", models, always),
            KSWEEP_KEY("owner", owner, null_if_empty), KSWEEP_KEY("priority", priority, always),
            KSWEEP_KEY("started", started, always), KSWEEP_KEY("cut_short", cut_short, null_if_empty),
            KSWEEP_KEY("waiting", waits, always))
KSWEEP_JSON(FleetRows, KSWEEP_KEY("sweeps", sweeps, always), KSWEEP_KEY("workers", workers, always))

FleetRows fleet_rows(const std::vector<Progress>& sweeps, const std::vector<WorkerStatus>& workers) {
  FleetRows rows;
  for (const Progress& sweep : sweeps) rows.sweeps.push_back({sweep});
  for (const WorkerStatus& worker : workers) {
    WorkerRow row{worker.profile.host, state_of(worker), worker.reason,
                  worker.jobs,         worker.finished,  worker.profile.labels};
    for (const Capability& has : worker.capabilities)
      (!has.identity       ? row.lacking
       : has.need.language ? row.toolchains
                           : row.devices)
          .push_back({stored_form(has.need), has.description, has.identity});
    for (const NamedProgram& program : worker.profile.toolchains) row.named_toolchains.push_back({program});
    row.sandbox = worker.profile.sandbox;
    rows.workers.push_back(std::move(row));
  }
  return rows;
}

}  // namespace

WorkerState state_of(const WorkerStatus& worker) {
  return worker.state == WorkerState::told_to_drain ? WorkerState::draining : worker.state;
}

std::string status_json(const Progress& sweep) { return json_text(ProgressRow{sweep}, kIndentAll) + '\n'; }

std::string status_json(const std::vector<Progress>& sweeps) {
  return json_text(fleet_rows(sweeps, {}).sweeps, kIndentAll) + '\n';
}

std::string status_json(const std::vector<WorkerStatus>& workers) {
  return json_text(fleet_rows({}, workers).workers, kIndentAll) + '\n';
}

std::string status_json(const std::vector<Progress>& sweeps, const std::vector<WorkerStatus>& workers) {
  return json_text(fleet_rows(sweeps, workers));
}

std::string status_text(const Workers& listed) {
  Table table(
      {"name", "state", ">jobs", ">done", ">cores", ">memory", "toolchains", "named?", "sandbox", "labels", "devices"});
  std::string notes;
  for (const WorkerStatus& worker : listed.workers) {
    table.add(worker_cells(worker));
    if (!worker.reason.empty()) {
      notes += fmt::format("{} is {}: {}\n", one_line(worker.profile.host.worker), describe(worker.state),
                           one_line(worker.reason));
    }
  }
  if (!listed.users.empty()) notes += one_line(fmt::format("Users: {}", fmt::join(listed.users, ", ")), 1 << 16) + '\n';
  return (listed.workers.empty() ? "No worker has joined. `ksweep token` gives what `ksweep-worker --join` needs.\n"
                                 : table.text("workers, which --json lists")) +
         (notes.empty() ? "" : "\n") + notes;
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
