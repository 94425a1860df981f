// A heat first runs with the checks of large inputs deferred. If an input has changed, or a fault has come before its
// check, the heat runs again with a check after every run, which finds the culprit.
#pragma once

#include <set>

#include "common/model/evidence.h"
#include "common/model/job.h"

namespace ksweep {

struct FirstAttempt {
  std::vector<std::optional<Failure>> failures;  // of each variant
  std::optional<std::string> changed_input;      // that ended the attempt
};

// Adds to the second attempt's evidence what only the first one saw, since a rare fault need not come again.
// `changed_inputs` are the large inputs whose culprits the second attempt has found.
void add_first_attempt(const HeatJob& job, const FirstAttempt& first, const std::set<std::string>& changed_inputs,
                       HeatEvidence& second);

}  // namespace ksweep
