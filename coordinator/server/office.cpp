#include "coordinator/server/office.h"

#include "common/log.h"

namespace ksweep {

Office::Office(const fs::path& directory, bool closed)
    : closed(closed),
      store(directory),
      doorkeeper(store.database()),
      router(directory, [this](const Digest& key) { return doorkeeper.identify(key).rank != Rank::stranger; }),
      scheduler(store, *this, closed) {
  store.blobs().remove_drafts();
}

void Office::note(const std::string& event) {
  if (!closed) write_log_line(event);
}

Chunk Office::read_chunk(const GetChunk& wanted) {
  const fs::path file = store.blobs().path(wanted.blob);
  if (!store.blobs().verify(wanted.blob))
    throw Error("the coordinator's blob {} is missing or was damaged; submit the sweep again", file.native());
  return ksweep::read_chunk(wanted, file);
}

std::optional<std::uint64_t> Office::store_chunk(const Chunk& chunk) {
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
