#include "worker/measure/hashes.h"

#include <xxhash.h>

#include "worker/device/parallel.h"

namespace ksweep {
namespace {

constexpr std::size_t kLeafBytes = std::size_t{8} << 20;  // a part of the evidence's format

QuickHash xxh3(std::span<const std::byte> bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return {hash.low64, hash.high64};
}

template <class Hash>
Hash hash_of_pieces(std::span<const std::byte> bytes, Hash (*hash)(std::span<const std::byte>)) {
  if (bytes.size() <= kLeafBytes) return hash(bytes);
  std::vector<QuickHash> leaves(pieces_in(bytes.size(), kLeafBytes));
  for_each_piece(
      bytes.size(),
      [&](std::size_t first, std::size_t length) { leaves[first / kLeafBytes] = xxh3(bytes.subspan(first, length)); },
      kLeafBytes);
  return hash(std::as_bytes(std::span(leaves)));
}

}  // namespace

Digest tree_sha256(std::span<const std::byte> bytes) { return hash_of_pieces<Digest>(bytes, sha256); }
QuickHash quick_hash(std::span<const std::byte> bytes) { return hash_of_pieces(bytes, xxh3); }

}  // namespace ksweep
