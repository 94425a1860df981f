#pragma once

#include "worker/gpu/platform.h"

namespace ksweep {

// Takes fingerprints of a device's memory there, with the kernel of fingerprint.cl. The context must have loaded it,
// and must not be cleared while this lives.
class Fingerprinter {
 public:
  struct Part {
    GpuContext::Memory memory;
    ByteRange range;  // is widened to whole words of 8 bytes
  };

  // No kernel that is checked knows the key.
  Fingerprinter(GpuContext& context, std::uint64_t key, std::size_t most_parts);

  std::vector<std::uint64_t> take(std::span<const Part> parts);

 private:
  GpuContext& context_;
  std::uint64_t key_;
  GpuContext::Memory sums_;
};

// Loads the kernel, tests it and clears the context. Returns why it cannot be used, if it cannot.
std::optional<std::string> prepare_fingerprints(GpuContext& context);

}  // namespace ksweep
