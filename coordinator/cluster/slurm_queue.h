// One pool's jobs, through Slurm's own commands. Each call throws Error with what the command said.
#pragma once

#include <map>

#include "coordinator/cluster/slurm.h"

namespace ksweep {

struct QueuedJob {
  std::string state;  // as squeue names it
  std::string reason;

  bool is_pending() const { return state == "PENDING"; }
  bool has_ended() const;
};

class SlurmQueue {
 public:
  // `coordinator` sets its jobs apart from those of the user's other fleets.
  SlurmQueue(const SlurmOptions& options, const fs::path& coordinator);

  // By id; also those that have just ended.
  std::map<std::uint64_t, QueuedJob> jobs() const;
  std::uint64_t submit(const std::string& token) const;
  void cancel(std::uint64_t job, bool only_if_pending) const;

  // A job's worker is named this and the job's id.
  std::string worker_prefix() const { return options_.name + "-job"; }
  fs::path log_of(std::uint64_t job) const;

 private:
  std::string ask_cluster(std::vector<std::string> command) const;
  std::string script(const std::string& token) const;

  const SlurmOptions& options_;
  fs::path coordinator_;
  std::optional<std::string> cluster_;  // the option that names it
  std::string job_name_;
};

}  // namespace ksweep
