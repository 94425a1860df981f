#pragma once

#include "common/base/event_loop.h"
#include "common/base/process.h"
#include "common/model/fleet.h"

namespace ksweep {

// A place for one job at a time, with a warm runner that is started on demand and replaced when it is lost.
class Slot {
 public:
  using OnFinished = std::function<void(Lease, Outcome)>;

  Slot(EventLoop& loop, std::vector<std::string> command, OnFinished on_finished)
      : loop_(loop), command_(std::move(command)), on_finished_(std::move(on_finished)) {}

  std::optional<Lease> lease() const { return lease_; }
  fs::file_time_type started() const { return started_; }
  // 0 if it has no runner.
  pid_t pid() const { return runner_ ? runner_->pid() : 0; }

  void start(Lease lease, const Job& job);
  // Kills the runner. Its children become the daemon's, which must kill them before the slot is used again.
  void abandon();

 private:
  void read_outcome();

  EventLoop& loop_;
  std::vector<std::string> command_;
  OnFinished on_finished_;
  std::unique_ptr<Process> runner_;
  std::optional<EventLoop::Handle> readable_;
  std::optional<Lease> lease_;
  fs::file_time_type started_;
};

}  // namespace ksweep
