#include "common/model/records.h"

namespace ksweep {
namespace {

const StepBuild& first_with(const std::vector<StepBuild>& steps, Digest StepBuild::* part) {
  static const StepBuild none;
  for (const StepBuild& step : steps) {
    if (step.*part) return step;
  }
  return none;
}

}  // namespace

const StepBuild& Build::first_launch() const { return first_with(steps, &StepBuild::toolchain); }

const StepBuild& Build::first_object() const { return first_with(steps, &StepBuild::object); }

HeatFile heat_file(Outcome outcome) {
  return {std::move(outcome.worker), outcome.seconds, std::get<HeatEvidence>(std::move(outcome.answer)), outcome.ended};
}

}  // namespace ksweep
