#include "worker/daemon/fetcher.h"

#include "common/error.h"
#include "common/wire.h"

namespace ksweep {

// The cache is not synced to disk, so each blob in it is hashed once before this daemon relies on it.
bool Fetcher::has(const Digest& blob) {
  if (verified_.contains(blob) && cache_.contains(blob)) return true;
  if (const auto refusal = refusals_.extract(blob)) throw Error("{}", refusal.mapped());
  if (requested_.contains(blob)) return false;
  if (cache_.verify(blob)) {
    verified_.insert(blob);
    return true;
  }
  requested_[blob] = true;
  socket_.send(GetChunk{blob, cache_.received(blob)});
  return false;
}

bool Fetcher::has_all(const JobInputs& inputs) {
  bool all = true;
  for (const Digest& blob : inputs.blobs) all &= has(blob);
  for (const Digest& manifest : inputs.manifests) {
    if (!has(manifest)) {
      all = false;
      continue;
    }
    for (const SourceFile& file : decode<Manifest>(cache_.read(manifest)).files) all &= has(file.sha256);
  }
  return all;
}

bool Fetcher::receive(const Chunk& chunk) {
  if (!requested_.contains(chunk.blob) || chunk.offset != cache_.received(chunk.blob)) return false;
  try {
    if (const auto next = cache_.receive(chunk)) {
      requested_[chunk.blob] = true;
      socket_.send(GetChunk{chunk.blob, *next});
      return false;
    }
  } catch (const Error& error) {
    return refused({error.what(), chunk.blob});
  }
  requested_.erase(chunk.blob);
  return true;
}

bool Fetcher::refused(const Refusal& refusal) {
  if (requested_.erase(refusal.blob) == 0) return false;
  refusals_[refusal.blob] = refusal.reason;
  return true;
}

void Fetcher::retry() {
  for (auto& [blob, progressed] : requested_) {
    if (!std::exchange(progressed, false)) socket_.send(GetChunk{blob, cache_.received(blob)});
  }
}

}  // namespace ksweep
