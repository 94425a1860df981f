// What `ksweep diff --code` prints.
#pragma once

#include "coordinator/code/code_change.h"

namespace ksweep {

std::string code_changes_text(const std::vector<CodeChange>& changes);
// That of the difference, with a further key `code`.
std::string code_changes_json(const ReportDifference& difference, const std::vector<CodeChange>& changes);
std::string code_changes_page(const ReportDifference& difference, const std::vector<CodeChange>& changes,
                              const std::string& title);

}  // namespace ksweep
