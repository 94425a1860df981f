// What the handlers for workers and for clients share.
#pragma once

#include "coordinator/schedule/scheduler.h"
#include "coordinator/server/authenticator.h"
#include "coordinator/server/router.h"
#include "coordinator/store/store.h"

namespace ksweep {

struct Request {
  Route route;
  std::uint64_t number = 0;
  Caller caller;
};

struct ServerContext final : Outbox {
  ServerContext(const fs::path& directory, bool closed);

  void send(const std::string& route, Message message) override { router.send(route, std::move(message)); }
  void note(const std::string& event) override;
  void reply(const Request& request, Message message) {
    router.send(request.route, std::move(message), request.number);
  }

  // Throws Error, with a diagnosis, if the blob is missing or damaged.
  Chunk read_chunk(const GetChunk& wanted);
  // As BlobStore::receive(), and keeps `disk_trouble` up to date.
  std::optional<std::uint64_t> store_chunk(const Chunk& chunk);

  bool closed;
  Store store;
  Authenticator authenticator;
  Router router;
  Scheduler scheduler;
  Endpoint endpoint;  // empty unless it listens
  std::string disk_trouble;
};

}  // namespace ksweep
