// Files named by their SHA-256, and their transfer in chunks.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "common/base/error.h"
#include "common/base/files.h"

namespace ksweep {

constexpr std::size_t kChunkBytes = std::size_t{1} << 20;

// Between a worker and the coordinator, a blob travels only for a lease whose job reads or wrote it.
struct GetChunk {
  Digest blob;
  std::uint64_t offset = 0;
  std::uint64_t lease = 0;
};

struct Chunk {
  Digest blob;
  std::uint64_t offset = 0;
  std::uint64_t total = 0;
  std::string data;
  std::uint64_t lease = 0;
};

// Bytes that do not have the hash that they go by.
class DamagedBlob : public Error {
 public:
  using Error::Error;
};

class BlobStore {
 public:
  static constexpr std::uint64_t kMaxBytes = std::uint64_t{4} << 30;

  // A durable store syncs each blob to disk before it counts as stored; a cache need not.
  BlobStore(fs::path directory, bool durable);

  fs::path path(const Digest& blob) const { return directory_ / blob.hex(); }
  bool contains(const Digest& blob) const;
  Digest put(std::string_view data);
  // Throws Error if the blob is missing or damaged.
  std::string read(const Digest& blob) const;
  // Removes the blob if its content does not match its name. Returns whether it can be read and is whole. A file is
  // hashed again only if it has been touched since.
  bool verify(const Digest& blob);

  // Takes chunks in order, ignoring others, and returns the offset that is wanted next: nothing once the blob is
  // stored. Throws DamagedBlob, or Error if it cannot be written.
  std::optional<std::uint64_t> receive(const Chunk& chunk);
  std::uint64_t received(const Digest& blob) const;
  // Drops the transfers that have made no progress since the last call.
  void drop_stalled();

  // For the folder's owner, when it starts: removes what a killed process left half-written.
  void remove_drafts() const;
  void for_each(const std::function<void(const Digest&, const fs::directory_entry&)>& visit) const;

 private:
  struct Incoming {
    explicit Incoming(fs::path path) : file(std::move(path)) {}
    NewFile file;
    Hasher hasher;
    std::uint64_t size = 0;
    bool stalled = false;
  };

  // Changes when the file does.
  using Stamp = std::array<std::int64_t, 4>;
  std::optional<Stamp> stamp_of(const Digest& blob) const;
  void note_whole(const Digest& blob, const Stamp& stamp);

  fs::path directory_;
  bool durable_;
  std::map<Digest, std::unique_ptr<Incoming>> incoming_;
  std::unordered_map<Digest, Stamp> verified_;
};

Chunk read_chunk(const GetChunk& wanted, const fs::path& file);

}  // namespace ksweep
