// Derives a merged report from its sources: once to write it, and again to audit it. docs/merging.md has the rules.
#pragma once

#include "coordinator/join/source.h"

namespace ksweep {

// Puts the sources in the one order that a merge has, the oldest first, and drops repeats.
void put_in_order(std::vector<MergeSource>& sources);

// The sources must be in that order. Gives each case to `add`, and returns the head.
Report join_sources(const std::vector<MergeSource>& sources, const Digest& evidence_sha256,
                    const std::function<void(const CaseRows&)>& add);

}  // namespace ksweep
