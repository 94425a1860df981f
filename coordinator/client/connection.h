// Which coordinator a state folder stands for, and what clients do with one in several steps.
#pragma once

#include "common/net/client.h"
#include "coordinator/inventory/bundle.h"
#include "coordinator/store/archive.h"

namespace ksweep {

// The name of the lock that `ksweep serve` holds, besides the folder's own, which `run` takes too.
constexpr const char* kServingLock = "serving";

bool is_served(const fs::path& state);

// The coordinator that serves the folder, or else the one that the folder is logged in to, or else the one that may
// come to serve it.
Destination coordinator_of(const fs::path& state);

// Sends the blobs that the coordinator lacks, and then the sweep.
Progress submit_sweep(Client& client, Submit submit, const Bundle& bundle);

// Waits until the sweep has ended, and calls `show` with its progress several times a second.
Progress follow_sweep(Client& client, Progress progress, const std::function<void(const Progress&)>& show);

class RemoteArchive final : public Archive {
 public:
  explicit RemoteArchive(Client& client) : client_(client) {}

  Snapshot snapshot(SweepId sweep) override { return client_.ask<Snapshot>(AskSnapshot{sweep}); }
  Cases cases(const AskCases& wanted) override { return client_.ask<Cases>(wanted); }
  std::string blob(const Digest& blob) override;

 private:
  Client& client_;
};

}  // namespace ksweep
