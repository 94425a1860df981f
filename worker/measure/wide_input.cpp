#include "worker/measure/wide_input.h"

#include <xxhash.h>

#include "worker/measure/layout.h"

namespace ksweep {

std::string WideInput::update(DType dtype, std::span<const std::byte> dense) {
  constexpr std::size_t kPieceBytes = std::size_t{1} << 20;
  const std::size_t factor = size_of(widened(dtype)) / size_of(dtype);
  if (!file_) file_.emplace(BufferSpec{.bytes = std::max<std::size_t>(dense.size() * factor, 1)});
  hashes_.resize((dense.size() + kPieceBytes - 1) / kPieceBytes);
  for (std::size_t i = 0; i < hashes_.size(); ++i) {
    const std::size_t start = i * kPieceBytes;
    const auto piece = dense.subspan(start, std::min(kPieceBytes, dense.size() - start));
    const XXH128_hash_t hash = XXH3_128bits(piece.data(), piece.size());
    if (const std::pair halves(hash.low64, hash.high64); std::exchange(hashes_[i], halves) != halves)
      widen(dtype, piece, file_->bytes().subspan(start * factor, piece.size() * factor));
  }
  return file_->path();
}

}  // namespace ksweep
