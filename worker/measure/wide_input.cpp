#include "worker/measure/wide_input.h"

#include "worker/device/parallel.h"
#include "worker/measure/layout.h"

namespace ksweep {

std::string WideInput::update(DType dtype, std::span<const std::byte> dense) {
  constexpr std::size_t kPartBytes = std::size_t{1} << 20;
  const std::size_t factor = size_of(widened(dtype)) / size_of(dtype);
  if (!file_) file_.emplace(BufferSpec{.bytes = std::max<std::size_t>(dense.size() * factor, 1)});
  hashes_.resize(pieces_in(dense.size(), kPartBytes));
  const auto update_piece = [&](std::size_t first, std::size_t length) {
    const auto piece = dense.subspan(first, length);
    if (const QuickHash hash = quick_hash(piece); std::exchange(hashes_[first / kPartBytes], hash) != hash)
      widen(dtype, piece, file_->bytes().subspan(first * factor, length * factor));
  };
  for_each_piece(dense.size(), update_piece, kPartBytes);
  return file_->path();
}

}  // namespace ksweep
