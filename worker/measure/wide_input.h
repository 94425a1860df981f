#pragma once

#include "worker/device/shared_buffer.h"
#include "worker/measure/hashes.h"

namespace ksweep {

// A large input as a Python oracle sees it, in a file that lasts from call to call. Most of the input stays the same
// between the calls, so only the pieces that have changed are widened again.
class WideInput {
 public:
  // The size must be the same each time. Returns the file's path.
  std::string update(DType dtype, std::span<const std::byte> dense);

 private:
  std::optional<SharedBuffer> file_;
  std::vector<std::optional<QuickHash>> hashes_;  // of the pieces that the file has
};

}  // namespace ksweep
