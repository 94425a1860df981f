#pragma once

#include "common/base/blob_store.h"
#include "common/model/tensor.h"
#include "worker/measure/pages.h"

namespace ksweep {

// A tensor's `init` cannot be carried out, as when its expression divides by zero at some index.
class InitError : public Error {
 public:
  using Error::Error;
};

// The first inputs of a heat, the fresh ones of its later checks, and the further ones of a Variations.
enum class Draw : std::uint8_t { first, fresh, further };

// Whether its values differ from draw to draw.
inline bool is_drawn(InitKind kind) {
  return kind == InitKind::randn || kind == InitKind::rand || kind == InitKind::randint;
}

// A tensor's initial elements, dense. They depend only on the tensor, its name, the seed and the draw, not on the host.
Pages generate(const Tensor& tensor, std::uint64_t seed, Draw draw, const BlobStore& blobs);
void generate(const Tensor& tensor, std::uint64_t seed, Draw draw, const BlobStore& blobs, std::span<std::byte> dense);

}  // namespace ksweep
