#pragma once

#include "common/json.h"

namespace ksweep {

// When each worker was busy.
class Timeline {
 public:
  // A job without a Unix time for its end is left out.
  void add(const std::string& worker, bool is_heat, double ended, double seconds);
  bool empty() const { return workers_.empty(); }
  // report.json's `timeline`.
  Json to_json() const;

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
