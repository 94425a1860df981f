// What `ksweep diff` finds. docs/gating.md has the keys.
#pragma once

#include "coordinator/compare/listing.h"

namespace ksweep {

Json difference_of(const Listing& before, const Listing& after);

// For people.
std::string describe_difference(const Json& difference);

}  // namespace ksweep
