#pragma once

#include "coordinator/code/code_lines.h"

namespace ksweep {

// Some old lines, and the new ones that stand in their place. Either side may have none.
struct Replacement {
  std::size_t old_start = 0;
  std::size_t old_count = 0;
  std::size_t new_start = 0;
  std::size_t new_count = 0;
  bool operator==(const Replacement&) const = default;
};

// Lines are compared by their shapes. If all of those are equal, it gives the lines whose operands come from elsewhere
// than they did. So the result is empty if the two differ only in their names. Throws Error if `diff` cannot be run.
std::vector<Replacement> line_difference(const std::vector<CodeLine>& old, const std::vector<CodeLine>& now,
                                         Dialect dialect);

}  // namespace ksweep
