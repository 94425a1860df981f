// Answers workers. Each is taken for who its key says it is, and is served only for the leases that it holds.
#pragma once

#include "coordinator/server/server_context.h"

namespace ksweep {

class WorkerHandler {
 public:
  explicit WorkerHandler(ServerContext& context) : context_(context), dispatcher_(context.scheduler.dispatcher()) {}

  void handle(const Request& request, Heartbeat beat);
  void handle(const Request& request, Finished finished);
  void handle(const Request& request, const GetChunk& wanted);
  void handle(const Request& request, const Chunk& chunk);

 private:
  std::string name_of(const Request& request) const;

  ServerContext& context_;
  Dispatcher& dispatcher_;
  std::map<std::string, Route> local_workers_;  // on the Unix socket, which have no key
};

}  // namespace ksweep
