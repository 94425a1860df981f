// A variant is timed in its own process, where it could reach the timer. The runner's clock sees each visit from
// outside.
#pragma once

#include "worker/measure/variant_run.h"

namespace ksweep {

class OutsideClock {
 public:
  enum class Kind : std::uint8_t { round, new_inputs };

  // After each visit of a series.
  void add(Kind kind, const VariantRun& run) { unreported_us_[{kind, run.variant()}].push_back(run.unreported_us()); }

  // Fails a variant if much of its gain is time that it spent and did not report. `batches` are its own. Both
  // variants are run a few more times.
  void check(VariantRun& run, VariantRun& baseline, const Batches& batches, const Series& series, const Timing& timing);

 private:
  std::map<std::pair<Kind, std::uint32_t>, std::vector<double>> unreported_us_;
};

}  // namespace ksweep
