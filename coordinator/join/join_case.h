#pragma once

#include "coordinator/join/source.h"

namespace ksweep {

// A case as one source has it.
struct CaseOfSource {
  std::string source;
  const SourceCase* content = nullptr;
};

// Joins what the sources, the oldest first, have of one case, and adds to the disagreements.
CaseRows join_case(const std::vector<CaseOfSource>& of_sources, std::vector<DisagreementRow>& disagreements);

// A row, with the source that has it.
template <class Row>
struct Claim {
  const CaseOfSource* by = nullptr;
  const Row* row = nullptr;
};
using ResultClaim = Claim<ResultRow>;

DisagreementRow disagreement(DisagreementKind kind, std::string reason, const std::vector<ResultClaim>& claims);

}  // namespace ksweep
