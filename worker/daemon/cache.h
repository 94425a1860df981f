#pragma once

#include "common/base/blob_store.h"
#include "common/model/job.h"
#include "worker/host/settings.h"

namespace ksweep {

// The blobs and memos that a worker keeps between jobs, within a bound.
class WorkerCache {
 public:
  explicit WorkerCache(const WorkerSettings& settings);

  BlobStore& blobs() { return blobs_; }
  // Whether the blob is there and whole; the cache is not synced to disk. It then counts as used.
  bool use(const Digest& blob);

  // Removes what was used longest ago until the rest is within the limit. It spares what is in use, and what was
  // written after `busy_since`, which a job that still runs may be about to report.
  void trim(const JobInputs& in_use, fs::file_time_type busy_since);

 private:
  std::uint64_t limit_;
  fs::path memos_;
  BlobStore blobs_;
  std::unordered_map<Digest, fs::file_time_type> used_;
};

}  // namespace ksweep
