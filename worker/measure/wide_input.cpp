#include "worker/measure/wide_input.h"

#include <xxhash.h>

#include "worker/device/parallel.h"
#include "worker/measure/layout.h"

namespace ksweep {

std::string WideInput::update(DType dtype, std::span<const std::byte> dense) {
  constexpr std::size_t kPartBytes = std::size_t{1} << 20;
  const std::size_t factor = size_of(widened(dtype)) / size_of(dtype);
  if (!file_) file_.emplace(BufferSpec{.bytes = std::max<std::size_t>(dense.size() * factor, 1)});
  hashes_.resize(pieces_in(dense.size(), kPartBytes));
  parallel_for(hashes_.size(), [&](std::size_t i) {
    const std::size_t start = i * kPartBytes;
    const auto piece = dense.subspan(start, std::min(kPartBytes, dense.size() - start));
    const XXH128_hash_t hash = XXH3_128bits(piece.data(), piece.size());
    if (const std::pair halves(hash.low64, hash.high64); std::exchange(hashes_[i], halves) != halves)
      widen(dtype, piece, file_->bytes().subspan(start * factor, piece.size() * factor));
  });
  return file_->path();
}

}  // namespace ksweep
