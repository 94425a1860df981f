#include "coordinator/client/submission.h"

#include "coordinator/evidence/previous_report.h"
#include "coordinator/folder/draft.h"
#include "coordinator/results/paths.h"

namespace ksweep {

Submit prepare_submission(const SubmitOptions& options, Bundle& bundle) {
  if (options.retry != 0) return {.options = options.sweep, .retry = options.retry};
  if (options.plan.inventories.empty()) throw UsageError("name an inventory, or a sweep with --retry");
  std::optional<PreviousReport> previous;
  if (!options.against.empty()) previous.emplace(options.against);
  if (options.is_bisecting && !options.out.empty() && previous &&
      evidence_in(options.out) == previous->evidence_sha256())
    throw UsageError("--bisect compares each commit with the same good report, which --out would replace");
  std::set<std::string> surveys;
  const auto finish_case = [&](Case& planned) {
    if (!options.out.empty()) surveys.insert(survey_path(planned.model, planned.target.text()));
    planned.is_bisecting = options.is_bisecting;
    if (previous) previous->attach(planned, options.seed, bundle);
  };
  PlanOptions planning = options.plan;
  planning.is_resumable = options.sweep.local;
  Submit submit{.plan = plan_sweep(planning, bundle, finish_case), .options = options.sweep};
  if (!options.out.empty()) check_report_folder(options.out, surveys);
  if (previous) submit.plan.against = previous->evidence_sha256();
  submit.plan.seed = options.seed;
  return submit;
}

}  // namespace ksweep
