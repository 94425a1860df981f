#pragma once

#include <vector>

#include "common/base/digest.h"

namespace ksweep {

// A value that a worker derived from files of its host. It is valid while those files keep their stamp.
struct Memo {
  std::vector<std::string> files;
  Digest stamp;
  std::string value;
};

}  // namespace ksweep
