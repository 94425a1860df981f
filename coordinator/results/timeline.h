#pragma once

#include <cmath>
#include <map>

#include "coordinator/results/report.h"

namespace ksweep {

// When each worker was busy.
class Timeline {
 public:
  // A job without a Unix time for its end is left out.
  void add(const std::string& worker, bool is_heat, double ended, double seconds);
  // Nothing if no job was added.
  std::optional<TimelineRow> row() const;

 private:
  struct Span {
    double start;
    double end;
  };

  std::map<std::string, std::array<std::vector<Span>, 2>> workers_;  // their compiles and their heats
  double start_ = HUGE_VAL;
  double end_ = 0;
};

}  // namespace ksweep
