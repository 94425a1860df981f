#include "coordinator/server/server.h"

#include <sys/eventfd.h>

#include "common/error.h"

namespace ksweep {

Server::Server(const fs::path& directory, bool closed)
    : stop_(eventfd(0, EFD_CLOEXEC)),
      store_(directory),
      socket_(Socket::End::coordinator, directory),
      scheduler_(store_, *this, closed) {}

void Server::run() {
  const EventLoop::Handle handles[] = {
      loop_.on_readable(stop_.get(), [this] { loop_.stop(); }),
      loop_.on_readable(socket_.fd(), [] {}),
      loop_.every(std::chrono::seconds(1), [this] { scheduler_.tick(); }),
      loop_.before_waiting([this] { serve(); }),
  };
  loop_.run();
}

void Server::stop() { eventfd_write(stop_.get(), 1); }

// One commit covers all messages that came together, and nothing is sent before it.
void Server::serve() {
  constexpr int kMessagesInGroup = 256;
  for (auto incoming = socket_.receive(); true;) {
    for (int i = 0; incoming && i < kMessagesInGroup; ++i, incoming = socket_.receive())
      handle(incoming->peer, std::move(incoming->message));
    scheduler_.settle();
    store_.commit();
    for (auto& [peer, message] : std::exchange(outgoing_, {})) socket_.send(std::move(message), peer);
    if (!incoming) incoming = socket_.receive();
    if (!incoming) return;
  }
}

void Server::handle(const Peer& peer, Message message) {
  BlobStore& blobs = store_.blobs();
  std::visit(Overloaded{
                 [&](Submit& submit) { scheduler_.handle(peer, submit); },
                 [&](Heartbeat& beat) { scheduler_.handle(peer, beat); },
                 [&](Finished& finished) { scheduler_.handle(peer, std::move(finished)); },
                 [&](Chunk& chunk) { blobs.receive(chunk); },
                 [&](Missing& asked) {
                   std::erase_if(asked.blobs, [&](const Digest& blob) { return blobs.verify(blob); });
                   send(peer, std::move(asked));
                 },
                 [&](GetChunk& wanted) {
                   if (!blobs.contains(wanted.blob))
                     return send(peer, Refusal{"the coordinator has lost blob " + wanted.blob.hex(), wanted.blob});
                   send(peer, read_chunk(wanted.blob, blobs.path(wanted.blob), wanted.offset));
                 },
                 [&](auto&) { send(peer, Refusal{"that message is not for a coordinator"}); },
             },
             message);
}

}  // namespace ksweep
