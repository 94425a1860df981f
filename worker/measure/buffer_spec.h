// Where a tensor and its guard bands lie in its buffer.
#pragma once

#include "worker/device/device.h"

namespace ksweep {

constexpr std::size_t kGuardBytes = 4096;

// Whether a call may change what the next call finds in the tensor, so that it is restored before each batch.
bool is_restored(const Tensor& tensor);

// On the host's own devices, the wide gaps that strides leave get no memory.
BufferSpec buffer_spec(const Tensor& tensor, const Target& target);

std::size_t bytes_in(std::span<const ByteRange> ranges);
// The position of the range that has the offset.
std::size_t range_with(std::span<const ByteRange> ranges, std::size_t offset);

}  // namespace ksweep
