#pragma once

#include "common/net/link.h"
#include "worker/daemon/cache.h"

namespace ksweep {

// Brings the blobs that jobs read into the worker's cache.
class Fetcher {
 public:
  Fetcher(WorkerCache& cache, Link& link) : cache_(cache), link_(link) {}

  // Asks for whatever is still missing. Throws Error if a blob cannot be had.
  bool has_all(Lease lease, const JobInputs& inputs);

  // Both return whether has_all() may now answer differently.
  bool receive(const Chunk& chunk);
  bool refused(const Refusal& refusal);
  // Forgets the requests that have had no answer since the last call, so that has_all() makes them again.
  void drop_unanswered();

 private:
  bool has(Lease lease, const Digest& blob);

  WorkerCache& cache_;
  Link& link_;
  std::map<Digest, bool> requested_;  // whether it was asked for since the last drop_unanswered()
  std::map<Digest, std::string> refusals_;
};

}  // namespace ksweep
