#include "common/base/blob_store.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"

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
  if (!contains(blob)) throw Error("{} is missing", path(blob).native());
  std::string data = read_file(path(blob));
  if (sha256(data) != blob) throw Error("{} is damaged: its content does not have that hash", path(blob).native());
  return data;
}

std::optional<BlobStore::Stamp> BlobStore::stamp_of(const Digest& blob) const {
  struct stat status{};
  if (stat(path(blob).c_str(), &status) != 0) return std::nullopt;
  return Stamp{static_cast<std::int64_t>(status.st_ino), status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

void BlobStore::note_whole(const Digest& blob, const Stamp& stamp) {
  constexpr std::size_t kMostRemembered = 1 << 16;
  if (verified_.size() >= kMostRemembered) verified_.clear();
  verified_[blob] = stamp;
}

bool BlobStore::verify(const Digest& blob) {
  const auto stamp = stamp_of(blob);
  if (!stamp) return false;
  if (const auto known = verified_.find(blob); known != verified_.end() && known->second == stamp) return true;
  const fs::path file = path(blob);
  try {
    if (sha256_of_file(file) != blob) {
      log_line("{} is damaged: its content does not have that hash. It is removed.", file.native());
      unlink(file.c_str());
      return false;
    }
  } catch (const Error& error) {
    write_log_line(error.what());
    return false;
  }
  note_whole(blob, *stamp);
  return true;
}

std::optional<std::uint64_t> BlobStore::receive(const Chunk& chunk) {
  if (verify(chunk.blob)) return std::nullopt;
  if (const std::uint64_t wanted = received(chunk.blob); chunk.offset != wanted) return wanted;
  if (std::max<std::uint64_t>(chunk.total, chunk.offset + chunk.data.size()) > kMaxBytes)
    throw DamagedBlob("blob {} is larger than {}", chunk.blob.hex(), format_bytes(kMaxBytes));
  auto node = incoming_.extract(chunk.blob);
  auto incoming = node ? std::move(node.mapped()) : std::make_unique<Incoming>(path(chunk.blob));
  incoming->stalled = false;
  incoming->file.write(chunk.data);
  incoming->hasher.update(chunk.data);
  const std::uint64_t size = incoming->size += chunk.data.size();
  if (size < chunk.total) {
    incoming_.emplace(chunk.blob, std::move(incoming));
    return size;
  }
  if (incoming->hasher.finish() != chunk.blob) {
    throw DamagedBlob("the bytes received for blob {} do not have that hash", chunk.blob.hex());
  }
  incoming->file.commit(durable_);
  if (const auto stamp = stamp_of(chunk.blob)) note_whole(chunk.blob, *stamp);
  return std::nullopt;
}

std::uint64_t BlobStore::received(const Digest& blob) const {
  const auto found = incoming_.find(blob);
  return found == incoming_.end() ? 0 : found->second->size;
}

void BlobStore::drop_stalled() {
  std::erase_if(incoming_, [](const auto& entry) { return std::exchange(entry.second->stalled, true); });
}

void BlobStore::remove_drafts() const {
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
    if (entry.path().filename().native().starts_with(NewFile::kDraftPrefix)) fs::remove(entry);
  }
}

void BlobStore::for_each(const std::function<void(const Digest&, const fs::directory_entry&)>& visit) const {
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
    if (const auto blob = Digest::from_hex(entry.path().filename().native())) visit(*blob, entry);
  }
}

Chunk read_chunk(const GetChunk& wanted, const fs::path& file) {
  std::string data = read_file(file, kChunkBytes, wanted.offset);
  return {wanted.blob, wanted.offset, fs::file_size(file), std::move(data), wanted.lease};
}

}  // namespace ksweep
