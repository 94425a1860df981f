// One call of a variant under a sanitizer, which has memory of its own.
#pragma once

#include "worker/device/device.h"

namespace ksweep {

struct SanitizedBuffer {
  BufferSpec spec;
  std::span<const std::byte> image;  // valid in the spec's ranges, apart from the data of a uniform buffer
  std::vector<ByteRange> guards;
  std::uint64_t poison_word = 0;
};

struct SanitizerCall {
  std::uint32_t variant = 0;
  std::vector<SanitizedBuffer> buffers;  // one for each of the executable's tensors
  std::string device_uuid;
};

struct SanitizerResult {
  std::optional<Failure> failure;
  std::optional<Variation> coverage;  // absent if there is no sanitizer for the variant
};

}  // namespace ksweep
