#include "worker/measure/inputs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "common/base/key.h"
#include "common/model/expression.h"
#include "common/model/npy.h"
#include "worker/measure/layout.h"

namespace ksweep {
namespace {

// The natural logarithm, to about 1e-15, from IEEE's basic operations alone: the C library's differs between hosts.
[[gnu::always_inline]] inline double portable_log(double x) {
  constexpr std::uint64_t kRootHalf = std::bit_cast<std::uint64_t>(std::numbers::sqrt2 / 2);
  const auto bits = std::bit_cast<std::uint64_t>(x);
  const std::int64_t exponent = static_cast<std::int64_t>(bits - kRootHalf) >> 52;
  const auto mantissa = std::bit_cast<double>(bits - (static_cast<std::uint64_t>(exponent) << 52));
  const double s = (mantissa - 1) / (mantissa + 1);
  double series = 0;
  for (const double term : {1. / 17, 1. / 15, 1. / 13, 1. / 11, 1. / 9, 1. / 7, 1. / 5, 1. / 3, 1.})
    series = series * (s * s) + term;
  return static_cast<double>(static_cast<std::int32_t>(exponent)) * std::numbers::ln2 + 2 * s * series;
}

// Turns points in the unit circle into pairs of normal values. Every width of vector gives the same bits.
#ifdef __x86_64__
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
void scale_to_normals(double* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += 2) {
    const double square = values[i] * values[i] + values[i + 1] * values[i + 1];
    const double scale = std::sqrt(-2 * portable_log(square) / square);
    values[i] *= scale;
    values[i + 1] *= scale;
  }
}

// SplitMix64, with Marsaglia's polar method for normal values.
class Random {
 public:
  explicit Random(const Digest& seed) { std::memcpy(&state_, seed.bytes.data(), sizeof state_); }

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    const __uint128_t range = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
    return static_cast<std::int64_t>(low + static_cast<std::uint64_t>((bits() * range) >> 64));
  }

  // Draws all points first, so that the second loop has no branch to mispredict.
  template <std::size_t N>
  void normals(std::array<double, N>& values) {
    for (std::size_t i = 0; i < N;) {
      const double u = values[i] = 2 * uniform() - 1;
      const double v = values[i + 1] = 2 * uniform() - 1;
      i += 2 * static_cast<std::size_t>(static_cast<int>(u * u + v * v < 1) & static_cast<int>(u != 0));
    }
    scale_to_normals(values.data(), N);
  }

 private:
  std::uint64_t state_ = 0;
};

void draw_floats(const Tensor& tensor, Random& random, std::byte* dense) {
  const std::size_t size = size_of(tensor.dtype);
  std::array<double, 512> block;
  std::array<double, 512> rounded;
  for (std::size_t start = 0, count = tensor.elements(); start < count; start += block.size()) {
    const std::size_t length = std::min(block.size(), count - start);
    std::byte* elements = dense + start * size;
    if (tensor.init.kind == InitKind::randn) {
      random.normals(block);
      store_doubles(tensor.dtype, std::span(block).first(length), elements);
      continue;
    }
    std::ranges::generate(block, [&] { return random.uniform(); });
    store_doubles(tensor.dtype, std::span(block).first(length), elements);
    // A value that was rounded up to 1 wraps to 0, so that the range stays half-open.
    load_doubles(tensor.dtype, elements, std::span(rounded).first(length));
    for (std::size_t i = 0; i < length; ++i) {
      if (rounded[i] == 1) store_integer(tensor.dtype, 0, elements + i * size);
    }
  }
}

// Stores value_at(flat index) in each element.
template <class ValueAt>
void fill(const Tensor& tensor, std::byte* dense, ValueAt value_at) {
  const std::size_t size = size_of(tensor.dtype);
  std::size_t i = 0;
  try {
    for (const std::size_t count = tensor.elements(); i < count; ++i) {
      store_value(tensor.dtype, value_at(static_cast<std::int64_t>(i)), dense + i * size);
    }
  } catch (const Error& error) {
    throw InitError("the init of `{}` fails at i = {}: {}", tensor.name, i, error.what());
  }
}

void evaluate(const Tensor& tensor, std::byte* dense) {
  const Expression expression(tensor.init.expr);
  std::int64_t index = 0;
  const Expression::Lookup lookup = [&](const std::string& name) {
    if (name == "i") return Value(index);
    const auto bound = std::ranges::find(tensor.init.names, name, &Binding::name);
    if (bound == tensor.init.names.end()) throw Error("unknown name `{}`", name);
    return bound->value;
  };
  fill(tensor, dense, [&](std::int64_t i) {
    index = i;
    return expression.evaluate(lookup);
  });
}

void load_npy(const Tensor& tensor, const fs::path& path, std::byte* dense) {
  const NpyHeader header = read_npy_header(path);
  if (header.elements != tensor.elements()) throw InitError("the file for `{}` has another size", tensor.name);
  Tensor stored{.dtype = header.dtype, .shape = header.shape};
  for (std::int64_t stride = 1; const std::int64_t length : header.shape) {
    if (header.column_major) stored.strides.push_back(std::exchange(stride, stride * length));
  }
  const std::string file = read_file(path, SIZE_MAX, header.data_offset);
  const Dense elements(stored, reinterpret_cast<const std::byte*>(file.data()));
  if (header.dtype == tensor.dtype) {
    std::ranges::copy(elements.bytes(), dense);
    return;
  }
  fill(tensor, dense, [&](std::int64_t i) {
    const std::byte* element = &elements.bytes()[i * size_of(header.dtype)];
    std::int64_t integer = 0;
    if (header.dtype != DType::i64) return Value(load_double(header.dtype, element));
    std::memcpy(&integer, element, sizeof integer);
    return Value(integer);
  });
}

}  // namespace

Pages generate(const Tensor& tensor, std::uint64_t seed, Draw draw, const BlobStore& blobs) {
  Pages dense(tensor.elements() * size_of(tensor.dtype));
  generate(tensor, seed, draw, blobs, dense.bytes());
  return dense;
}

void generate(const Tensor& tensor, std::uint64_t seed, Draw draw, const BlobStore& blobs, std::span<std::byte> dense) {
  Random random(key_of("inputs 1", seed, draw, tensor.name));
  const Init& init = tensor.init;
  switch (init.kind) {
    case InitKind::randn:
    case InitKind::rand: draw_floats(tensor, random, dense.data()); break;
    case InitKind::ones: fill(tensor, dense.data(), [](std::int64_t) { return std::int64_t{1}; }); break;
    case InitKind::arange: fill(tensor, dense.data(), [](std::int64_t i) { return i; }); break;
    case InitKind::randint:
      fill(tensor, dense.data(), [&](std::int64_t) { return random.between(init.low, init.high); });
      break;
    case InitKind::expr: evaluate(tensor, dense.data()); break;
    case InitKind::file: load_npy(tensor, blobs.path(init.file), dense.data()); break;
    default: std::ranges::fill(dense, std::byte{0});
  }
}

}  // namespace ksweep
