#pragma once

#include "common/model/requests.h"

namespace ksweep {

// What reports are made from: a store on this host, or a coordinator elsewhere.
class Archive {
 public:
  virtual ~Archive() = default;

  // Throws UsageError if there is no such sweep.
  virtual Snapshot snapshot(SweepId sweep) = 0;
  virtual Cases cases(const AskCases& wanted) = 0;
  // Throws Error if it is missing or damaged.
  virtual std::string blob(const Digest& blob) = 0;
};

}  // namespace ksweep
