#pragma once

#include <string>

namespace ksweep {

// A line of a file that a user wrote. The file is null where the place is not known.
struct Place {
  const std::string* file = nullptr;
  int line = 1;
  bool operator==(const Place&) const = default;
};

}  // namespace ksweep
