#pragma once

#include "common/base/process.h"
#include "common/model/requests.h"

namespace ksweep {

// A sweep's progress, and why it waits, in a few lines.
std::string describe(const Progress& progress);

// Shows a sweep's progress on stderr: a bar on a terminal, and otherwise a plain line now and then.
class ProgressDisplay {
 public:
  ProgressDisplay();
  ProgressDisplay(const ProgressDisplay&) = delete;
  ProgressDisplay& operator=(const ProgressDisplay&) = delete;
  ~ProgressDisplay();

  // Call it often; it decides when to draw.
  void show(const Progress& progress);

 private:
  std::string time_left(const Progress& progress);
  void announce_obstacles(const Progress& progress);

  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_ = start_;
  std::optional<Progress> shown_;
  std::string obstacles_;
  Clock::time_point announced_ = start_;
  // Since when, and from what count, the present kind of work has been finishing.
  Clock::time_point phase_start_ = start_;
  std::uint64_t phase_base_ = 0;
  bool building_ = true;
};

}  // namespace ksweep
