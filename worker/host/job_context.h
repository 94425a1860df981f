#pragma once

#include "common/base/blob_store.h"
#include "common/base/process.h"
#include "worker/host/memo_cache.h"
#include "worker/host/settings.h"

namespace ksweep {

class Helper;
class Sandbox;

fs::path worker_blob_dir(const WorkerSettings& settings);
fs::path worker_memo_dir(const WorkerSettings& settings);
// Removes the folders in which runners work, except those of the spared ones.
void remove_scratch(const WorkerSettings& settings, std::span<const pid_t> spared = {});

// A folder to work in, the processes that work there, and the worker's caches. A runner keeps its own from job to job.
// Users' code is started only through one, which may confine it to that folder.
class JobContext {
 public:
  explicit JobContext(const WorkerSettings& settings);
  ~JobContext();

  // A context like this one, with the programs of a named toolchain and Python tools of its own. An empty name gives
  // this one. Throws Error if the worker has no toolchain of that name.
  JobContext& with_toolchain(const std::string& name);
  // A new context for one job. Throws Error if the host cannot confine.
  std::shared_ptr<JobContext> confined();
  // The same, but jobs with one `code`, which run just the same code of users, share it while it is kept. An empty one
  // shares nothing, and ends those that are kept.
  std::shared_ptr<JobContext> confined_for(const Digest& code);
  // For a part of a job that must not reach the other parts: a new confined context if this one is confined, and
  // otherwise this one.
  std::shared_ptr<JobContext> apart();
  // A new context, confined if this one is, whose helpers get those variables.
  std::shared_ptr<JobContext> with_opencl_environment(std::vector<std::string> variables);
  // The unconfined context that this one comes from, for work that runs no users' code.
  JobContext& of_runner() { return *runner_; }

  bool is_confined() const { return sandbox_ != nullptr; }
  const WorkerSettings& settings() const { return settings_; }
  const fs::path& scratch() const { return scratch_.path(); }
  BlobStore& blobs();
  MemoCache& memos();
  // The cores that the worker was given.
  const std::vector<std::uint32_t>& cores() const;

  // The options with this context's confinement, if it has any. The context must outlive the process.
  ProcessOptions for_users_code(ProcessOptions options);
  // Confined processes that start from now on may read these files too.
  void let_read(const std::vector<fs::path>& files);

  // A tool that imports users' modules, and any confined tool, is a fork of a warm one. Stopping it costs little.
  Helper& python(const std::string& tool);
  // Starts the warm tool, which then loads its packages while the caller does other work.
  void expect_forks_of(const std::string& tool);
  // A new fork of the tool, or else of `parent`, which is one of this context's.
  Helper python_fork(const std::string& tool, Helper* parent = nullptr);
  // One that is a fork of the runner, and runs `body`.
  Helper& helper(const std::string& name, const std::function<void()>& body, std::uint64_t memory_limit = 0);
  std::vector<pid_t> helper_pids() const;

  // Time that a job spends waiting for a lock or a device is no part of its own.
  void add_waiting(double seconds);
  double take_waiting();

  // None for an empty log.
  Digest store_log(std::string_view log) { return log.empty() ? Digest{} : blobs().put(log); }

 private:
  struct Shared;

  JobContext(WorkerSettings settings, const fs::path& parent_folder, std::shared_ptr<Shared> shared);
  std::shared_ptr<JobContext> beside(const Sandbox* sandbox);
  Helper& warm_python(const std::string& tool);

  WorkerSettings settings_;
  TempDir scratch_;
  std::shared_ptr<Shared> shared_;
  JobContext* runner_ = this;
  const Sandbox* sandbox_ = nullptr;
  std::vector<fs::path> readable_;
  std::map<std::string, std::unique_ptr<Helper>> helpers_;
  std::map<std::string, std::shared_ptr<JobContext>> toolchains_;
  std::vector<std::pair<Digest, std::shared_ptr<JobContext>>> kept_;  // by their code, the last one used first
};

}  // namespace ksweep
