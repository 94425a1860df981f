// The commands that open a state folder's store for writing.
#include <sys/resource.h>

#include <csignal>

#include "common/base/exit_status.h"
#include "common/base/log.h"
#include "common/base/state_dir.h"
#include "common/base/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/client/connection.h"
#include "coordinator/http/http_server.h"
#include "coordinator/server/server.h"
#include "coordinator/store/garbage.h"

namespace ksweep {
namespace {

// An earlier coordinator that was killed may not have exited yet.
void take(DirectoryLock& lock, const fs::path& state) {
  if (!lock.lock_within(2))
    throw Error("another ksweep is using {}; wait for it, or use another --state", state.native());
}

// Each connection takes a descriptor.
void allow_many_connections() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

Collected collect_in(const fs::path& state, const Collect& collect) {
  const Destination destination = coordinator_dir(state);
  if (is_served(state)) return Client(destination).ask<Collected>(collect);
  if (!Store::exists(coordinator_dir(state)))
    throw Error("{} holds no sweeps; run `gc` on the coordinator's host, with its --state", state.native());
  DirectoryLock lock(coordinator_dir(state));
  take(lock, state);
  Store store(coordinator_dir(state));
  return collect_garbage(store, collect);
}

}  // namespace

int serve_command(const fs::path& state, const std::string& listen, const std::string& advertise,
                  const std::string& http) {
  const HostAndPort address = parse_address(listen);
  const fs::path directory = coordinator_dir(state);
  DirectoryLock lock(directory);
  DirectoryLock serving(directory, kServingLock);
  take(lock, state);
  take(serving, state);
  allow_many_connections();
  Server server(directory, /*closed=*/false);
  const EventLoop::Handle signals[] = {server.loop().on_signal(SIGTERM, [&] { server.stop(); }),
                                       server.loop().on_signal(SIGINT, [&] { server.stop(); })};
  const std::string endpoint = server.listen(address, advertise);
  std::optional<HttpServer> pages;
  if (!http.empty()) pages.emplace(directory, http_address(http));
  log_line("serving {} at {}", state.native(), endpoint);
  if (pages) log_line("its page is at http://{}/", pages->address().text());
  server.run();
  pages.reset();
  log_line("stopped; sweeps go on at the next start");
  return kExitOk;
}

int gc_command(const fs::path& state, const Collect& collect) {
  const Collected collected = collect_in(state, collect);
  print(fmt::format("{} {} and {} ({})\n", collect.dry_run ? "Would remove" : "Removed",
                    counted(collected.sweeps, "sweep"), counted(collected.blobs, "blob"),
                    format_bytes(static_cast<double>(collected.bytes))));
  return kExitOk;
}

}  // namespace ksweep
