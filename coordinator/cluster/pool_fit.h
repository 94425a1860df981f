// Estimates which waiting jobs a Slurm pool could do, from what its earlier workers had.
#pragma once

#include "common/model/requests.h"

namespace ksweep {

class PoolFit {
 public:
  // What is known of a node is tried again after this long.
  static constexpr double kSecondsRemembered = 1800;

  // `labels` are its workers', if they are known before one has joined.
  explicit PoolFit(std::optional<std::vector<std::string>> labels) : labels_(std::move(labels)) {}

  // Notes the pool's present workers. They replace the earlier ones, which answered fewer probes.
  void learn(std::vector<WorkerStatus> workers, double now);

  // How many more workers would have something to do. What they have not been asked, they are taken to have.
  std::uint64_t workers_wanted(const std::vector<Progress>& sweeps) const;

 private:
  bool could_do(const Demand& demand) const;

  std::optional<std::vector<std::string>> labels_;
  std::vector<WorkerStatus> seen_;
  double seen_at_ = 0;
};

}  // namespace ksweep
