// The commands that let workers and users in, list them, and send them away.
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <set>
#include <thread>

#include "common/state_dir.h"
#include "common/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/cli/connection.h"
#include "coordinator/report/table.h"

namespace ksweep {
namespace {

std::string user_name() {
  const passwd* user = getpwuid(geteuid());
  std::string name = user != nullptr ? user->pw_name : "user";
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
  return name;
}

std::string state_of(const WorkerStatus& worker) {
  return std::string(name_of(worker.state == WorkerState::told_to_drain ? WorkerState::draining : worker.state));
}

Json json_of(const WorkerStatus& worker) {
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

std::vector<std::string> row_of(const WorkerStatus& worker) {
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

std::string list(const Workers& listed) {
  Table table({"name", "state", ">jobs", ">done", ">cores", ">memory", "toolchains", "labels", "devices"});
  std::string notes;
  for (const WorkerStatus& worker : listed.workers) {
    table.add(row_of(worker));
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

}  // namespace

int token_command(const fs::path& state, NewToken wanted) {
  const Digest secret = random_digest();
  wanted.hash = token_hash(public_key_of(secret));
  const auto door = Client(coordinator_of(state)).ask<Door>(wanted);
  print(format_token({door, secret, wanted.role}) + '\n');
  if (door.address.starts_with("127.") && isatty(STDOUT_FILENO) != 0)
    std::fputs("It works on this host only. For others, use `ksweep serve --listen 0.0.0.0:7420`.\n", stderr);
  return kExitOk;
}

int login_command(const fs::path& state, const std::string& token, const std::string& name) {
  const Token parsed = token == "-" ? read_token("/dev/stdin") : parse_token(token);
  const Credentials joined =
      join_fleet(client_dir(state), parsed, {{}, Role::user, name.empty() ? user_name() : name, !name.empty()});
  Client(joined).ask<Missing>(Missing{});  // an earlier login with this token may have been revoked
  print(fmt::format("Logged in to {} as {}\n", joined.door.address, one_line(joined.name)));
  return kExitOk;
}

int workers_command(const fs::path& state, bool as_json) {
  auto listed = Client(coordinator_of(state)).ask<Workers>(AskWorkers{/*with_users=*/!as_json});
  std::ranges::sort(listed.workers, {},
                    [](const WorkerStatus& worker) { return std::string_view(worker.profile.host.worker); });
  Json all = Json::array();
  for (const WorkerStatus& worker : listed.workers) all.push_back(json_of(worker));
  print(as_json ? dump(all, 2) + '\n' : list(listed));
  return kExitOk;
}

// The order is not stored, so it is repeated until the worker has taken it.
int drain_command(const fs::path& state, const std::string& name) {
  Client client(coordinator_of(state));
  for (bool is_first = true;; is_first = false) {
    const auto workers = client.ask<Workers>(Drain{name}).workers;
    if (workers.empty()) {
      print(fmt::format("{} {}\n", name, is_first ? "is not running" : "has left"));
    } else if (workers[0].state == WorkerState::draining) {
      print(fmt::format("{} finishes its running jobs, and then leaves\n", name));
    } else if (workers[0].state == WorkerState::silent) {
      throw Error("{} cannot be told: {}; `ksweep revoke` takes its jobs back at once", name,
                  one_line(workers[0].reason));
    } else {
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      continue;
    }
    return kExitOk;
  }
}

int revoke_command(const fs::path& state, const Revoke& revoke) {
  if (revoke.name.empty() && !revoke.tokens) throw UsageError("name a worker or a user, or pass --tokens");
  Client(coordinator_of(state)).ask<Workers>(revoke);
  print(revoke.tokens
            ? "All tokens are revoked; those who have joined stay\n"
            : revoke.name +
                  " is revoked. If it has a token that is still good, `ksweep revoke --tokens` ends that too.\n");
  return kExitOk;
}

}  // namespace ksweep
