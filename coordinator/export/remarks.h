#pragma once

#include "coordinator/report/rows.h"

namespace ksweep {

// What a reader of the result must know besides its status, in sentences.
inline std::vector<std::string> remarks_on(const Json& result) {
  std::vector<std::string> remarks;
  if (is_unchecked(result)) remarks.emplace_back("Its values were compared with nothing.");
  for (const Json& warning : result.at("warnings")) remarks.push_back("Warning: " + warning.get<std::string>() + '.');
  return remarks;
}

}  // namespace ksweep
