// Hashes of tensors, which all cores work on.
#pragma once

#include "common/base/digest.h"

namespace ksweep {

// The SHA-256 of up to 8 MiB. Of more, that of the XXH3 hashes of its pieces, which only tells tensors apart.
Digest tree_sha256(std::span<const std::byte> bytes);

// Tells whether bytes have changed. It is never stored.
using QuickHash = std::array<std::uint64_t, 2>;
QuickHash quick_hash(std::span<const std::byte> bytes);

}  // namespace ksweep
