#pragma once

#include "common/base/process.h"
#include "common/net/link.h"

namespace ksweep {

// A worker's link, kept alive: it is made anew when it goes silent, and each change of its state is logged.
class Uplink {
 public:
  Uplink(const Destination& destination, bool quiet) : link_(destination), quiet_(quiet) {}

  Link& link() { return link_; }
  // Call it for all that arrives.
  void note_answer();
  // Call it about once a second. Throws Error if the coordinator denies the worker's key.
  void tend();
  double silent_seconds() const { return seconds_since(answered_); }

 private:
  Link link_;
  bool quiet_;
  Clock::time_point answered_ = Clock::now();
  int silent_ticks_ = 0;
  int patience_ticks_ = Link::kSilentSeconds;
  std::string said_;
};

}  // namespace ksweep
