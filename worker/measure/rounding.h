// Tells errors that rounding can explain from those of a wrong kernel, by asking the reference about other inputs.
#pragma once

#include "worker/measure/compare.h"
#include "worker/measure/variations.h"

namespace ksweep {

// The right values of all outputs, by name.
using Answers = std::map<std::string, Expected>;

class Rounding {
 public:
  // Gives the reference's outputs for the workspace's inputs with those patches, or nothing if it fails on them.
  using Ask = std::function<std::optional<Outputs>(Patches)>;

  // Asks for two jittered draws. A sum then moves by the jitter times the size that it would have if its terms did not
  // cancel, and so do rounding errors.
  Rounding(const Answers& answers, Variations& variations, Ask ask);

  // Of a row, that size; 0 if it is unknown.
  double uncancelled_size(const std::string& output, std::size_t row) const;

  // A row whose sums happen to cancel on this draw, and do not on others, gets the default atol of those others.
  void allow_for_chance(Answers& answers) const;

  // Why rounding alone may have given that output its wrong elements, if it may have.
  std::optional<std::string> explain(const Expected& expected, const Difference& difference,
                                     std::span<const std::byte> dense, std::span<const Tensor> tensors) const;

 private:
  using RowSizes = std::map<std::string, std::vector<double>>;

  Variations& variations_;
  Ask ask_;
  RowSizes uncancelled_;
};

// As a spec states it, rounded up.
std::string format_tolerance(double atol, double rtol);

}  // namespace ksweep
