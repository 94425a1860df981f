// Chooses the points of a space that a sweep starts with.
#pragma once

#include "coordinator/inventory/space.h"

namespace ksweep {

// The params that a variant of the kernel sees, the weakest first.
std::vector<const Params*> layers_of(const KernelDecl& kernel, std::span<const Level* const> levels);

struct Ranking {
  std::vector<Candidate> candidates;  // the best score first; ties in their order
  std::uint64_t count = 0;            // more than those, and an estimate, if the space is too large to go through
};
// Throws InputError.
Ranking rank_candidates(Space& space);

// `levels` are the baseline's. Adds the names of the axes that it needed to `used`. Lists mistakes, and throws Error or
// AlreadyReported.
Tuning plan_tuning(const KernelDecl& kernel, const VariantDecl& baseline, std::span<const Level* const> levels,
                   const Case& planned, std::set<std::string>& used, Problems& problems);

}  // namespace ksweep
