#pragma once

#include "coordinator/inventory/declarations.h"

namespace ksweep {

// Carries out each `--set NAME=VALUE` on the inventories that have such a param, and lists the mistakes.
void apply_settings(const std::vector<std::string>& settings, std::vector<InventoryDecl>& inventories,
                    Problems& problems);

}  // namespace ksweep
