#include "common/model/warning.h"

namespace ksweep {

WarningKind kind_of_old_warning(std::string_view text) {
  if (text.starts_with("all zeros")) return WarningKind::zeros_pass;
  if (text.starts_with("the reference for")) return WarningKind::no_finite_reference;
  if (text.starts_with("it differs from its own")) return WarningKind::unstable_reference;
  return text.starts_with("the ") ? WarningKind::no_output_changed : WarningKind::too_few_cores;
}

}  // namespace ksweep
