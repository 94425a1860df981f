// Ties each toolchain and device that a sweep needs to one identity, so that its hashes and times are comparable.
#pragma once

#include "coordinator/schedule/once.h"
#include "coordinator/schedule/ports.h"
#include "coordinator/schedule/worker_registry.h"

namespace ksweep {

class Pinning {
 public:
  // How long better workers are waited for, once one would do.
  static constexpr std::uint64_t kPatienceTicks = 5;

  Pinning(SweepId sweep, std::vector<std::string> labels, SchedulerStore& store, WorkerRegistry& registry, bool closed);

  // Answers with the pin or, in a closed fleet, with a capability that has no identity and says why.
  void request(const Need& need, Once<Capability>::Use use);
  // Pins what can be. Returns whether it called anybody back.
  bool settle();
  std::vector<Wait> waits() const;
  // Until there are pins there are no jobs, so their number is the caller's guess.
  std::vector<Demand> demands(std::uint64_t jobs) const;

 private:
  // Needs that one worker must meet together: a device, and the toolchains whose code runs on its host.
  struct Group {
    std::vector<Capability> pinned;
    std::vector<Need> open;
    std::uint64_t round = 0;  // answers from before it may be out of date
    std::uint64_t since = 0;
  };

  Group& group_of(const Need& need);
  std::vector<const Worker*> candidates(const Group& group) const;
  static bool is_fresh(const Worker& worker, const Group& group);
  // The answers that settle some of the group's needs.
  std::vector<Capability> choose(const Group& group) const;

  SweepId sweep_;
  std::vector<std::string> labels_;
  SchedulerStore& store_;
  WorkerRegistry& registry_;
  bool closed_;
  std::uint64_t seen_version_ = 0;
  std::map<Need, Once<Capability>> pins_;
  std::map<Need, Group> groups_;
};

}  // namespace ksweep
