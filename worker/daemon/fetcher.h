#pragma once

#include <unordered_set>

#include "common/blob_store.h"
#include "common/transport.h"

namespace ksweep {

// Brings the blobs that jobs read into the worker's cache.
class Fetcher {
 public:
  Fetcher(BlobStore& cache, Socket& socket) : cache_(cache), socket_(socket) {}

  // Asks for whatever is still missing. Throws Error if a blob cannot be had.
  bool has_all(const JobInputs& inputs);

  // Both return whether has_all() may now answer differently.
  bool receive(const Chunk& chunk);
  bool refused(const Refusal& refusal);
  // Repeats the requests that have had no answer since the last call.
  void retry();

 private:
  bool has(const Digest& blob);

  BlobStore& cache_;
  Socket& socket_;
  std::unordered_set<Digest> verified_;
  std::map<Digest, bool> requested_;  // whether there was progress since the last retry
  std::map<Digest, std::string> refusals_;
};

}  // namespace ksweep
