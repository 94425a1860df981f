#pragma once

#include <algorithm>
#include <functional>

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
inline bool is_drawn(const Init& init) {
  return init.kind == InitKind::randn || init.kind == InitKind::rand || init.kind == InitKind::randint ||
         std::ranges::any_of(init.sources, is_drawn, &Tensor::init);
}

using WriteElements = std::function<void(const Tensor&, std::span<std::byte> dense)>;

// A tensor's initial elements, dense. They depend only on the tensor, its name, the seed and the draw, not on the host.
// An `init` with a function is left to worker/jobs/init_function.h.
Pages generate(const Tensor& tensor, std::uint64_t seed, Draw draw, const BlobStore& blobs);
void generate(const Tensor& tensor, std::uint64_t seed, Draw draw, const BlobStore& blobs, std::span<std::byte> dense);

}  // namespace ksweep
