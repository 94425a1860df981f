// Connects the scheduler to sockets, a store and a clock, and lets each message through only from those who may send
// it.
#pragma once

#include <deque>

#include "common/base/event_loop.h"
#include "coordinator/server/client_handler.h"
#include "coordinator/server/worker_handler.h"

namespace ksweep {

// Its owner holds the folder's DirectoryLock.
class Server {
 public:
  Server(const fs::path& directory, bool closed);

  // Opens a TCP port. Tokens will name `advertised` or, by default, this host. Returns what they name.
  std::string listen(const HostAndPort& address, const std::string& advertised = "");

  // Serves until stop(), which any thread may call. Throws FatalError if the store fails.
  void run();
  void stop();
  EventLoop& loop() { return loop_; }

 private:
  void collect();
  void handle_for_a_turn(std::deque<Router::Incoming>& line);
  void reply();
  void serve();
  void handle(const Router::Incoming& incoming);
  void handle(const Request& request, const Router::Incoming& incoming, Message message);

  fs::path directory_;
  EventLoop loop_;
  Fd stop_;
  ServerContext context_;
  WorkerHandler workers_{context_};
  ClientHandler clients_{context_};
  std::deque<Router::Incoming> from_workers_;
  std::deque<Router::Incoming> from_others_;
  std::size_t collected_bytes_ = 0;
  bool progress_is_due_ = false;
};

}  // namespace ksweep
