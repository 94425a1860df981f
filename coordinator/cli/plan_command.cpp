#include "common/base/exit_status.h"
#include "common/base/text.h"
#include "coordinator/cli/commands.h"
#include "coordinator/formats/plan_listing.h"

namespace ksweep {

int plan_command(PlanOptions options, bool as_json) {
  options.with_params = false;
  const std::string warnings = as_json ? list_plan_as_json(options, print) : list_plan_as_table(options, print);
  std::fputs(warnings.c_str(), stderr);
  return kExitOk;
}

}  // namespace ksweep
