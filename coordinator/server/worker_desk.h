// Answers workers. Each is taken for who its key says it is, and is served only for the leases that it holds.
#pragma once

#include "coordinator/server/office.h"

namespace ksweep {

class WorkerDesk {
 public:
  explicit WorkerDesk(Office& office) : office_(office), dispatcher_(office.scheduler.dispatcher()) {}

  void handle(const Request& request, Heartbeat beat);
  void handle(const Request& request, Finished finished);
  void handle(const Request& request, const GetChunk& wanted);
  void handle(const Request& request, const Chunk& chunk);

 private:
  std::string name_of(const Request& request) const;

  Office& office_;
  Dispatcher& dispatcher_;
  std::map<std::string, Route> local_workers_;  // on the Unix socket, which have no key
};

}  // namespace ksweep
