#pragma once

#include "coordinator/merge/source.h"

namespace ksweep {

// What one source says of a case.
struct Testimony {
  std::string source;
  const SourceCase* said = nullptr;
};

// Joins them, which are given the oldest first, and adds to the disagreements.
CaseRows join_case(const std::vector<Testimony>& testimonies, Json::array_t& disagreements);

// A row of a source, and an entry of `disagreements` about such rows.
struct Claim {
  const Testimony* by = nullptr;
  const Json* row = nullptr;
};
Json disagreement(std::string_view kind, const std::string& reason, const std::vector<Claim>& claims);

}  // namespace ksweep
