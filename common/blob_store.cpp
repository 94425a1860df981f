#include "common/blob_store.h"

#include <unistd.h>

#include "common/error.h"

namespace ksweep {

BlobStore::BlobStore(fs::path directory, bool durable) : directory_(std::move(directory)), durable_(durable) {
  fs::create_directories(directory_);
}

bool BlobStore::contains(const Digest& blob) const { return access(path(blob).c_str(), F_OK) == 0; }

Digest BlobStore::put(std::string_view data) {
  const Digest blob = sha256(data);
  if (!verify(blob)) {
    NewFile file(path(blob));
    file.write(data);
    file.commit(durable_);
  }
  return blob;
}

std::string BlobStore::read(const Digest& blob) const {
  std::string data = read_file(path(blob));
  if (sha256(data) != blob) throw Error("{} is damaged: its content does not have that hash", path(blob).native());
  return data;
}

bool BlobStore::verify(const Digest& blob) {
  if (!contains(blob)) return false;
  if (sha256_of_file(path(blob)) == blob) return true;
  fs::remove(path(blob));
  return false;
}

std::optional<std::uint64_t> BlobStore::receive(const Chunk& chunk) {
  if (contains(chunk.blob)) return std::nullopt;
  if (const std::uint64_t wanted = received(chunk.blob); chunk.offset != wanted) return wanted;
  auto node = incoming_.extract(chunk.blob);
  auto incoming = node ? std::move(node.mapped()) : std::make_unique<Incoming>(path(chunk.blob));
  incoming->file.write(chunk.data);
  incoming->hasher.update(chunk.data);
  const std::uint64_t size = incoming->size += chunk.data.size();
  if (size < chunk.total) {
    incoming_.emplace(chunk.blob, std::move(incoming));
    return size;
  }
  if (incoming->hasher.finish() != chunk.blob) {
    throw Error("the bytes received for blob {} do not have that hash", chunk.blob.hex());
  }
  incoming->file.commit(durable_);
  return std::nullopt;
}

std::uint64_t BlobStore::received(const Digest& blob) const {
  const auto found = incoming_.find(blob);
  return found == incoming_.end() ? 0 : found->second->size;
}

Chunk read_chunk(const Digest& blob, const fs::path& file, std::uint64_t offset) {
  std::string data = read_file(file, kChunkBytes, offset);
  return {blob, offset, fs::file_size(file), std::move(data)};
}

void for_each_chunk(const Digest& blob, const fs::path& file, const std::function<void(Chunk)>& consume) {
  const std::uint64_t total = fs::file_size(file);
  for (std::uint64_t offset = 0; offset == 0 || offset < total; offset += kChunkBytes) {
    consume(read_chunk(blob, file, offset));
  }
}

}  // namespace ksweep
