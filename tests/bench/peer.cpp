// Google Benchmark on the objects that ksweep built from kernels.cpp.
// Usage: bench-peer [--benchmark_...] ELEMENTS OBJECT SYMBOL EXTRA [OBJECT SYMBOL EXTRA]...
#include <benchmark/benchmark.h>
#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <string>

using Kernel = void (*)(const float* x, float* y, int elements, int extra, int trial);

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  alignas(4096) static std::array<float, 1 << 20> x;
  alignas(4096) static std::array<float, 1 << 20> y;
  std::iota(x.begin(), x.end(), 0.F);
  for (int i = 2; i + 2 < argc; i += 3) {
    void* object = dlopen(argv[i], RTLD_NOW | RTLD_LOCAL);
    const auto kernel = reinterpret_cast<Kernel>(object != nullptr ? dlsym(object, argv[i + 1]) : nullptr);
    if (kernel == nullptr) {
      std::fprintf(stderr, "%s\n", dlerror());
      return 1;
    }
    const int elements = std::stoi(argv[1]);
    const int extra = std::stoi(argv[i + 2]);
    benchmark::RegisterBenchmark(std::to_string(i / 3).c_str(), [=](benchmark::State& state) {
      for ([[maybe_unused]] auto iteration : state) kernel(x.data(), y.data(), elements, extra, 0);
    });
  }
  benchmark::RunSpecifiedBenchmarks();
}
