#include "worker/measure/second_attempt.h"

#include <fmt/core.h>

namespace ksweep {
namespace {

void fail_the_rest(HeatEvidence& evidence, const Failure& failure) {
  for (VariantEvidence& variant : evidence.variants) {
    if (!variant.failure) variant.failure = failure;
  }
}

Failure for_unknown_culprit(const std::string& input, std::size_t variants) {
  if (variants == 1)
    return {Status::input_modified, fmt::format("it changed the input `{}`, though not in every heat", input)};
  return {Status::not_run, fmt::format("one of the case's variants changed the input `{}`, but not again when each "
                                       "call was checked; sweep them one by one",
                                       input)};
}

}  // namespace

void add_first_attempt(const HeatJob& job, const FirstAttempt& first, const std::set<std::string>& changed_inputs,
                       HeatEvidence& second) {
  for (std::size_t i = 0; i < first.failures.size(); ++i) {
    std::optional<Failure> failure = first.failures[i];
    if (!failure || failure->status == Status::not_run || second.variants[i].failure) continue;
    // Wrong values are blamed only on intact inputs. Any other fault may have come from a changed one.
    if (failure->status != Status::wrong_output && failure->status != Status::nondeterministic) {
      if (!changed_inputs.empty()) continue;
      failure->reason += " (not again in a second heat, so another variant may have changed a large input before)";
    }
    second.variants[i].failure = std::move(failure);
  }
  if (first.changed_input && !changed_inputs.contains(*first.changed_input))
    fail_the_rest(second, for_unknown_culprit(*first.changed_input, second.variants.size()));
  if (job.baseline && second.variants[*job.baseline].failure &&
      (job.reference == ReferenceKind::baseline || job.same_bits))
    fail_the_rest(second, {Status::not_run, "the baseline failed, and the others are held against its output"});
}

}  // namespace ksweep
