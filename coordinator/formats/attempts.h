// What the exports for other harnesses say of the candidates that `ksweep import` has written.
#pragma once

#include <map>

#include "coordinator/results/sink.h"

namespace ksweep {

// One candidate in one case. The first variant of a case is the reference, and is none.
struct Attempt {
  const ResultRow* declared = nullptr;
  // A failure of it or of any config of its autotuners; or else the config that won, or `declared`.
  const ResultRow* deciding = nullptr;
  const TimingRow* timing = nullptr;  // these three may be null
  const TimingRow* reference_timing = nullptr;
  const ComparisonRow* comparison = nullptr;

  bool is_validated() const { return deciding->ok && !deciding->is_unchecked(); }
  // The least gain over the reference that the comparison has shown, as a factor; 0 without a clear gain.
  double proven_speedup() const;
  // A time of `timing` in ms. If the candidate owes its speed to repeated inputs, it is scaled to new ones.
  double milliseconds(double microseconds) const;
  // With its warnings and notes.
  std::string remarks() const;
};

std::vector<Attempt> attempts_in(const CaseRows& rows);

// What follows the prefix in the result's `origin`, or else its kernel.
std::string name_in_origin(const ResultRow& row, std::string_view prefix);

}  // namespace ksweep
