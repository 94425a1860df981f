// Keeps workers allocated through Slurm while work waits for them.
#pragma once

#include <vector>

#include "common/base/files.h"

namespace ksweep {

struct SlurmOptions {
  std::uint64_t most = 0;
  std::string name = "ksweep";
  std::vector<std::string> labels;
  double idle_seconds = 120;
  double drain_seconds = 300;
  double start_seconds = 300;
  double interval_seconds = 10;
  fs::path worker;
  fs::path worker_config;
  fs::path logs = "ksweep-slurm";
  std::vector<std::string> sbatch;
};

// For the coordinator that serves that folder, until SIGTERM or SIGINT.
void keep_slurm_pool(const fs::path& coordinator, SlurmOptions options);

}  // namespace ksweep
