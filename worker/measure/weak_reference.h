// Finds references and tolerances by which a comparison proves little.
#pragma once

#include <cmath>
#include <map>

#include "common/model/warning.h"
#include "worker/measure/compare.h"

namespace ksweep {

// Gathers each output's right values over the draws, since one draw of a single number is always a constant.
class WeakReferences {
 public:
  // `coarsest_rtol` is the largest that the launch's dtypes give by default.
  explicit WeakReferences(double coarsest_rtol) : coarsest_rtol_(coarsest_rtol) {}

  void add(const Expected& expected);
  std::vector<Warning> warnings() const;

 private:
  struct Output {
    Tensor tensor;
    bool has_finite = false;
    bool has_other = false;  // NaNs or infinities
    double least = HUGE_VAL;
    double greatest = -HUGE_VAL;
    // The constants that pass.
    double from = -HUGE_VAL;
    double to = HUGE_VAL;
  };

  double coarsest_rtol_;
  std::map<std::string, Output> outputs_;
};

}  // namespace ksweep
