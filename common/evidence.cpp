#include "common/evidence.h"

#include <algorithm>

namespace ksweep {

Digest combined_sha256(std::vector<OutputFigures> outputs) {
  std::ranges::sort(outputs, {}, &OutputFigures::name);
  Hasher hasher;
  for (const OutputFigures& output : outputs) hasher.update(output.sha256.view());
  return hasher.finish();
}

}  // namespace ksweep
