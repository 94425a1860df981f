#include "worker/daemon/cache.h"

#include <algorithm>
#include <unordered_set>

#include "common/codec/wire.h"
#include "worker/host/job_context.h"

namespace ksweep {

WorkerCache::WorkerCache(const WorkerSettings& settings)
    : limit_(settings.cache_limit),
      memos_(worker_memo_dir(settings)),
      blobs_(worker_blob_dir(settings), /*durable=*/false) {
  fs::create_directories(memos_);
  blobs_.remove_drafts();
}

bool WorkerCache::use(const Digest& blob) {
  if (!blobs_.verify(blob)) return false;
  used_[blob] = fs::file_time_type::clock::now();
  return true;
}

void WorkerCache::trim(const JobInputs& in_use, fs::file_time_type busy_since) {
  struct File {
    fs::file_time_type used;
    Digest name;
    fs::path path;
    std::uint64_t bytes;
  };
  std::unordered_set<Digest> spared(in_use.blobs.begin(), in_use.blobs.end());
  for (const Digest& manifest : in_use.manifests) {
    if (!spared.insert(manifest).second || !blobs_.verify(manifest)) continue;
    for (const SourceFile& file : decode<Manifest>(blobs_.read(manifest)).files) spared.insert(file.sha256);
  }
  std::vector<File> files;
  std::uint64_t total = 0;
  const auto count = [&](const Digest& name, const fs::directory_entry& entry) {
    std::error_code gone;
    File file{entry.last_write_time(gone), name, entry.path(), entry.file_size(gone)};
    if (gone) return;
    total += file.bytes;
    if (spared.contains(name) || file.used >= busy_since) return;
    if (const auto known = used_.find(name); known != used_.end()) file.used = known->second;
    files.push_back(std::move(file));
  };
  blobs_.for_each(count);
  BlobStore(memos_, /*durable=*/false).for_each(count);
  std::ranges::sort(files, {}, &File::used);
  for (const File& file : files) {
    if (total <= limit_) return;
    std::error_code gone;
    fs::remove(file.path, gone);
    used_.erase(file.name);
    total -= file.bytes;
  }
}

}  // namespace ksweep
