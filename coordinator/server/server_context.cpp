#include "coordinator/server/server_context.h"

#include "common/base/log.h"

namespace ksweep {

ServerContext::ServerContext(const fs::path& directory, bool closed)
    : closed(closed),
      store(directory),
      authenticator(store.database()),
      router(directory, [this](const Digest& key) { return authenticator.identify(key).kind != CallerKind::stranger; }),
      scheduler(store, *this, closed) {
  store.blobs().remove_drafts();
}

void ServerContext::note(const std::string& event) {
  if (!closed) write_log_line(event);
}

Chunk ServerContext::read_chunk(const GetChunk& wanted) {
  const fs::path file = store.blobs().path(wanted.blob);
  if (!store.blobs().verify(wanted.blob))
    throw Error("the coordinator's blob {} is missing or was damaged; submit the sweep again", file.native());
  return ksweep::read_chunk(wanted, file);
}

std::optional<std::uint64_t> ServerContext::store_chunk(const Chunk& chunk) {
  try {
    const auto next = store.blobs().receive(chunk);
    if (!next) disk_trouble.clear();
    return next;
  } catch (const DamagedBlob&) {
    throw;
  } catch (const Error& error) {
    if (disk_trouble.empty()) write_log_line(error.what());
    disk_trouble = error.what();
    throw;
  }
}

}  // namespace ksweep
