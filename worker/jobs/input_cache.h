#pragma once

#include "worker/host/settings.h"
#include "worker/measure/inputs.h"

namespace ksweep {

// As generate(), but a large input that the worker's runners need again is read from a file. Writing one costs about
// as much as generating it, so the file is written when the input is needed for the second time.
void generate_or_read(const WorkerSettings& settings, const Tensor& tensor, std::uint64_t seed, Draw draw,
                      const BlobStore& blobs, std::span<std::byte> dense);

}  // namespace ksweep
