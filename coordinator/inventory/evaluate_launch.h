#pragma once

#include "coordinator/inventory/bundle.h"
#include "coordinator/inventory/declarations.h"

namespace ksweep {

// Merges the levels' launches and evaluates the result. Lists its mistakes, and then throws AlreadyReported.
Launch evaluate_launch(std::span<const Level* const> levels, const KernelDecl& kernel, Language language, Scope& scope,
                       Bundle& bundle, Problems& problems);

}  // namespace ksweep
