#pragma once

#include "common/base/blob_store.h"
#include "worker/host/memo_cache.h"
#include "worker/host/settings.h"

namespace ksweep {

class Helper;

fs::path worker_blob_dir(const WorkerSettings& settings);
fs::path worker_memo_dir(const WorkerSettings& settings);
// Removes the folders in which runners work, except those of the spared ones.
void remove_scratch(const WorkerSettings& settings, std::span<const pid_t> spared = {});

// What a runner keeps from job to job.
class JobContext {
 public:
  explicit JobContext(const WorkerSettings& settings);
  ~JobContext();

  // A context like this one, with the programs of a named toolchain and Python tools of its own. An empty name gives
  // this one. Throws Error if the worker has no toolchain of that name.
  JobContext& with_toolchain(const std::string& name);

  const WorkerSettings& settings() const { return settings_; }
  const fs::path& scratch() const { return scratch_.path(); }
  BlobStore& blobs() { return blobs_; }
  MemoCache& memos() { return memos_; }
  // The cores that the worker was given.
  const std::vector<std::uint32_t>& cores() const { return cores_; }

  Helper& python(const std::string& tool);
  // One that is a fork of the runner, and runs `body`.
  Helper& helper(const std::string& name, const std::function<void()>& body, std::uint64_t memory_limit = 0);
  std::vector<pid_t> helper_pids() const;

  // Time that a job spends waiting for a lock or a device is no part of its own.
  void add_waiting(double seconds) { waiting_seconds_ += seconds; }
  double take_waiting() { return std::exchange(waiting_seconds_, 0); }

  // None for an empty log.
  Digest store_log(std::string_view log) { return log.empty() ? Digest{} : blobs_.put(log); }

 private:
  JobContext(WorkerSettings settings, const fs::path& scratch, std::vector<std::uint32_t> cores);

  WorkerSettings settings_;
  TempDir scratch_;
  BlobStore blobs_;
  MemoCache memos_;
  std::vector<std::uint32_t> cores_;
  std::map<std::string, std::unique_ptr<Helper>> helpers_;
  std::map<std::string, std::unique_ptr<JobContext>> toolchains_;
  double waiting_seconds_ = 0;
};

}  // namespace ksweep
