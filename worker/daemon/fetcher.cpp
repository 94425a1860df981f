#include "worker/daemon/fetcher.h"

#include "common/codec/wire.h"

namespace ksweep {

bool Fetcher::has(Lease lease, const Digest& blob) {
  constexpr std::size_t kChunksInFlight = 64;
  if (const auto refusal = refusals_.extract(blob)) throw Error("{}", refusal.mapped());
  if (requested_.contains(blob)) return false;
  if (cache_.use(blob)) return true;
  if (requested_.size() >= kChunksInFlight) return false;
  requested_[blob] = true;
  link_.send(GetChunk{blob, cache_.blobs().received(blob), lease});
  return false;
}

bool Fetcher::has_all(Lease lease, const JobInputs& inputs) {
  bool all = true;
  for (const Digest& blob : inputs.blobs) all &= has(lease, blob);
  for (const Digest& manifest : inputs.manifests) {
    if (!has(lease, manifest)) {
      all = false;
      continue;
    }
    for (const SourceFile& file : decode<Manifest>(cache_.blobs().read(manifest)).files) all &= has(lease, file.sha256);
  }
  return all;
}

bool Fetcher::receive(const Chunk& chunk) {
  if (!requested_.contains(chunk.blob) || chunk.offset != cache_.blobs().received(chunk.blob)) return false;
  try {
    if (const auto next = cache_.blobs().receive(chunk)) {
      requested_[chunk.blob] = true;
      link_.send(GetChunk{chunk.blob, *next, chunk.lease});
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

void Fetcher::drop_unanswered() {
  std::erase_if(requested_, [](auto& entry) { return !entry.second; });
  for (auto& [blob, recent] : requested_) recent = false;
}

}  // namespace ksweep
