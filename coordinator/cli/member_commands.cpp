// The commands that add, list and remove workers and users.
#include <pwd.h>
#include <unistd.h>

#include <cctype>
#include <thread>

#include "common/base/exit_status.h"
#include "common/base/state_dir.h"
#include "common/base/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/client/connection.h"
#include "coordinator/formats/fleet_status.h"

namespace ksweep {
namespace {

std::string user_name() {
  const passwd* user = getpwuid(geteuid());
  std::string name = user != nullptr ? user->pw_name : "user";
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
  return name;
}

}  // namespace

int slurm_command(const fs::path& state, const SlurmOptions& options) {
  if (!is_served(state))
    throw Error("no coordinator serves {}; run this on the host of `ksweep serve`, with its --state", state.native());
  keep_slurm_pool(coordinator_dir(state), options);
  return kExitOk;
}

int token_command(const fs::path& state, NewToken wanted) {
  const Digest secret = random_digest();
  wanted.hash = token_hash(public_key_of(secret));
  const auto endpoint = Client(coordinator_of(state)).ask<Endpoint>(wanted);
  print(format_token({endpoint, secret, wanted.role}) + '\n');
  if (endpoint.address.starts_with("127.") && isatty(STDOUT_FILENO) != 0)
    std::fputs("It works on this host only. For others, use `ksweep serve --listen 0.0.0.0:7420`.\n", stderr);
  return kExitOk;
}

int login_command(const fs::path& state, const std::string& token, const std::string& name) {
  const Token parsed = token == "-" ? read_token("/dev/stdin") : parse_token(token);
  const Credentials joined =
      join_fleet(client_dir(state), parsed, {{}, Role::user, name.empty() ? user_name() : name, !name.empty()});
  Client(joined).ask<Missing>(Missing{});  // an earlier login with this token may have been revoked
  print(fmt::format("Logged in to {} as {}\n", joined.endpoint.address, one_line(joined.name)));
  return kExitOk;
}

int workers_command(const fs::path& state, bool as_json) {
  const Workers listed = in_order(Client(coordinator_of(state)).ask<Workers>(AskWorkers{/*with_users=*/!as_json}));
  print(as_json ? status_json(listed.workers) : status_text(listed));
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
