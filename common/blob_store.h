// Files named by their SHA-256, and their transfer in chunks.
#pragma once

#include <functional>
#include <map>
#include <memory>

#include "common/files.h"
#include "common/protocol.h"

namespace ksweep {

class BlobStore {
 public:
  // A durable store syncs each blob to disk before it counts as stored; a cache need not.
  BlobStore(fs::path directory, bool durable);

  fs::path path(const Digest& blob) const { return directory_ / blob.hex(); }
  bool contains(const Digest& blob) const;
  Digest put(std::string_view data);
  // Throws Error if the blob is missing or damaged.
  std::string read(const Digest& blob) const;
  // Removes the blob if its content does not match its name. Returns whether it is there and whole.
  bool verify(const Digest& blob);

  // Takes chunks in order, ignoring others, and returns the offset that is wanted next: nothing once the blob is
  // stored. Throws Error if the bytes do not have the blob's hash.
  std::optional<std::uint64_t> receive(const Chunk& chunk);
  std::uint64_t received(const Digest& blob) const;

 private:
  struct Incoming {
    explicit Incoming(fs::path path) : file(std::move(path)) {}
    NewFile file;
    Hasher hasher;
    std::uint64_t size = 0;
  };

  fs::path directory_;
  bool durable_;
  std::map<Digest, std::unique_ptr<Incoming>> incoming_;
};

// The chunk of a file that starts at `offset`.
Chunk read_chunk(const Digest& blob, const fs::path& file, std::uint64_t offset);
void for_each_chunk(const Digest& blob, const fs::path& file, const std::function<void(Chunk)>& consume);

}  // namespace ksweep
