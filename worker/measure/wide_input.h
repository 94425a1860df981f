#pragma once

#include "worker/measure/buffer_image.h"

namespace ksweep {

// Keeps an oracle's copy of a large input up to date. Most of the input stays the same between the oracle's calls, so
// only the pieces that have changed are widened again.
class WideInput {
 public:
  // `wide` must be the same memory each time, which nothing else changes.
  void update(const BufferImage& input, std::span<std::byte> wide);

 private:
  std::vector<std::uint64_t> versions_;  // of the pieces that the copy has
};

}  // namespace ksweep
