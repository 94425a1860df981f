// What it costs to check an output of 4 million elements, beside copying it.
#include <benchmark/benchmark.h>
#include <xxhash.h>

#include "worker/measure/compare.h"
#include "worker/measure/inputs.h"
#include "worker/measure/layout.h"

namespace ksweep {
namespace {

struct Output {
  explicit Output(DType dtype)
      : tensor{.name = "y", .dtype = dtype, .shape = {1024, 4096}, .init = {InitKind::randn}, .rtol = 5e-5} {
    const TempDir folder(fs::temp_directory_path());
    elements = generate(tensor, 0, Draw::first, BlobStore(folder.path(), /*durable=*/false));
  }

  Tensor tensor;
  Pages elements;
};

void copy(benchmark::State& state, DType dtype) {
  const Output output(dtype);
  const Pages target(output.elements.bytes().size());
  while (state.KeepRunning()) {
    std::memcpy(target.data(), output.elements.data(), target.bytes().size());
    benchmark::ClobberMemory();
  }
}

void compare(benchmark::State& state, DType dtype) {
  const Output output(dtype);
  const Expected expected(output.tensor, widen(dtype, output.elements.bytes()));
  while (state.KeepRunning()) benchmark::DoNotOptimize(expected.compare(output.elements.bytes()));
}

// All that the checker does with bits that it has not seen before.
void compare_and_hash(benchmark::State& state, DType dtype) {
  const Output output(dtype);
  const std::span<const std::byte> bytes = output.elements.bytes();
  const Expected expected(output.tensor, widen(dtype, bytes));
  while (state.KeepRunning()) {
    benchmark::DoNotOptimize(XXH3_128bits(bytes.data(), bytes.size()));
    benchmark::DoNotOptimize(sha256(bytes));
    benchmark::DoNotOptimize(expected.compare(bytes));
  }
}

void recognize(benchmark::State& state, DType dtype) {
  const Output output(dtype);
  const std::span<const std::byte> bytes = output.elements.bytes();
  while (state.KeepRunning()) benchmark::DoNotOptimize(XXH3_128bits(bytes.data(), bytes.size()));
}

BENCHMARK_CAPTURE(copy, fp32, DType::fp32)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compare, fp32, DType::fp32)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compare, bf16, DType::bf16)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compare, fp8e4m3, DType::fp8e4m3)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compare_and_hash, fp32, DType::fp32)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(recognize, fp32, DType::fp32)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace ksweep

BENCHMARK_MAIN();
