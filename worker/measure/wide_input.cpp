#include "worker/measure/wide_input.h"

#include "worker/device/parallel.h"

namespace ksweep {

void WideInput::update(const BufferImage& input, std::span<std::byte> wide) {
  const DType dtype = input.tensor().dtype;
  const std::size_t factor = size_of(widened(dtype)) / size_of(dtype);
  const Dense dense = input.elements();
  const auto update_piece = [&](std::size_t first, std::size_t length) {
    const std::size_t piece = first / BufferImage::kVersionedBytes;
    if (versions_.empty() || versions_[piece] != input.versions()[piece])
      widen(dtype, dense.bytes().subspan(first, length), wide.subspan(first * factor, length * factor));
  };
  for_each_piece(dense.bytes().size(), update_piece, BufferImage::kVersionedBytes);
  versions_ = input.versions();
}

}  // namespace ksweep
