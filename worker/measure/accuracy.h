#pragma once

#include "worker/measure/variant_run.h"

namespace ksweep {

// Holds each variant's error against a yardstick, which shows dropped terms that a coarse tolerance lets pass. The
// yardstick is a torch oracle's own error, or else the baseline's.
class Accuracy {
 public:
  // After the variants have run on a draw of inputs whose answers an oracle gave.
  void add_draw(const Answers& answers, const std::vector<VariantRun>& runs);
  void warn(std::vector<VariantRun>& runs, const VariantRun* baseline) const;

 private:
  // Means of squares, summed over the draws.
  struct Output {
    DType dtype = DType::fp32;
    double elements = 0;
    double of_reference = 0;
    std::map<std::uint32_t, double> of_error;  // by variant
    std::optional<double> of_oracle = 0;       // absent if a draw had none
  };

  std::map<std::string, Output> outputs_;
};

}  // namespace ksweep
