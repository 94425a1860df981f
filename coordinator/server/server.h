// Connects the scheduler to a socket, a store and a clock.
#pragma once

#include "common/event_loop.h"
#include "coordinator/schedule/scheduler.h"
#include "coordinator/store/store.h"

namespace ksweep {

// Its owner holds the folder's DirectoryLock.
class Server : private Outbox {
 public:
  Server(const fs::path& directory, bool closed);

  // Serves until stop(), which any thread may call. Throws Error if the store fails.
  void run();
  void stop();

 private:
  void send(const Peer& peer, Message message) override { outgoing_.emplace_back(peer, std::move(message)); }
  void serve();
  void handle(const Peer& peer, Message message);

  EventLoop loop_;
  Fd stop_;
  Store store_;
  Socket socket_;
  Scheduler scheduler_;
  std::vector<std::pair<Peer, Message>> outgoing_;
};

}  // namespace ksweep
