#include "worker/measure/inputs.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "common/base/key.h"
#include "common/model/expression.h"
#include "common/model/npy.h"
#include "worker/device/parallel.h"
#include "worker/measure/layout.h"

// Compiles a function for each width of vector, and picks one when the program starts. All give the same bits.
#ifdef __x86_64__
#define KSWEEP_WIDE_VECTORS __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define KSWEEP_WIDE_VECTORS
#endif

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

// Turns points in the unit circle into pairs of normal values.
KSWEEP_WIDE_VECTORS void scale_to_normals(double* values, std::size_t count) {
  for (std::size_t i = 0; i < count; i += 2) {
    const double square = values[i] * values[i] + values[i + 1] * values[i + 1];
    const double scale = std::sqrt(-2 * portable_log(square) / square);
    values[i] *= scale;
    values[i + 1] *= scale;
  }
}

// SplitMix64, with Marsaglia's polar method for normal values. Its state is a counter, so any core can draw any part.
class Random {
 public:
  explicit Random(const Digest& seed) { std::memcpy(&state_, seed.bytes.data(), sizeof state_); }

  Random after(std::uint64_t draws) const {
    Random later = *this;
    later.state_ += draws * kStep;
    return later;
  }

  [[gnu::always_inline]] std::uint64_t bits() {
    std::uint64_t z = state_ += kStep;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  [[gnu::always_inline]] double uniform() {
    return static_cast<double>(static_cast<std::int64_t>(bits() >> 11)) * 0x1p-53;
  }

  std::int64_t between(std::int64_t low, std::int64_t high) {
    const __uint128_t range = static_cast<std::uint64_t>(high) - static_cast<std::uint64_t>(low);
    return static_cast<std::int64_t>(low + static_cast<std::uint64_t>((bits() * range) >> 64));
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;
  std::uint64_t state_ = 0;
};

using Block = std::array<double, 512>;

[[gnu::always_inline]] inline std::size_t is_in_circle(double u, double v) {
  return static_cast<std::size_t>(u * u + v * v < 1) & static_cast<std::size_t>(u != 0);
}

// Fills the block with points of the square around the unit circle, and counts the coordinates of those inside it.
KSWEEP_WIDE_VECTORS std::size_t draw_points(Random random, Block& block) {
  for (double& value : block) value = 2 * random.uniform() - 1;
  std::size_t inside = 0;
  for (std::size_t i = 0; i < block.size(); i += 2) inside += 2 * is_in_circle(block[i], block[i + 1]);
  return inside;
}

void draw_normals(DType dtype, Random random, std::size_t count, std::byte* dense) {
  Block block;
  for (std::size_t done = 0; done < count; random = random.after(block.size())) {
    draw_points(random, block);
    std::size_t kept = 0;
    for (std::size_t i = 0; i < block.size(); i += 2) {
      const double u = block[kept] = block[i];
      const double v = block[kept + 1] = block[i + 1];
      kept += 2 * is_in_circle(u, v);
    }
    scale_to_normals(block.data(), kept);
    kept = std::min(kept, count - done);
    store_doubles(dtype, std::span(block).first(kept), dense + done * size_of(dtype));
    done += kept;
  }
}

// Points outside the circle are dropped, so a first pass counts how many values each piece of the draws gives. The
// last piece takes all values that remain.
void draw_normals_in_pieces(const Tensor& tensor, const Random& random, std::byte* dense) {
  const std::size_t count = tensor.elements();
  const auto draws = static_cast<std::size_t>(static_cast<double>(count) / (std::numbers::pi / 4));
  std::vector<std::size_t> starts(draws / kPieceElements + 1);
  parallel_for(starts.size() - 1, [&](std::size_t piece) {
    Block block;
    for (std::size_t at = 0; at < kPieceElements; at += block.size())
      starts[piece + 1] += draw_points(random.after(piece * kPieceElements + at), block);
  });
  for (std::size_t i = 1; i < starts.size(); ++i) starts[i] = std::min(starts[i - 1] + starts[i], count);
  starts.push_back(count);
  parallel_for(starts.size() - 1, [&](std::size_t piece) {
    draw_normals(tensor.dtype, random.after(piece * kPieceElements), starts[piece + 1] - starts[piece],
                 dense + starts[piece] * size_of(tensor.dtype));
  });
}

void draw_uniform(DType dtype, Random random, std::size_t count, std::byte* dense) {
  const std::size_t size = size_of(dtype);
  Block block;
  for (std::size_t start = 0; start < count; start += block.size()) {
    const std::span<double> values = std::span(block).first(std::min(block.size(), count - start));
    std::byte* elements = dense + start * size;
    std::ranges::generate(values, [&] { return random.uniform(); });
    store_doubles(dtype, values, elements);
    // A value that was rounded up to 1 wraps to 0, so that the range stays half-open.
    load_doubles(dtype, elements, values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (values[i] == 1) store_integer(dtype, 0, elements + i * size);
    }
  }
}

// Stores value_at(flat index) in each element.
template <class ValueAt>
void fill(const Tensor& tensor, std::byte* dense, ValueAt value_at) {
  const std::size_t size = size_of(tensor.dtype);
  for_each_piece(tensor.elements(), [&](std::size_t first, std::size_t length) {
    std::size_t i = first;
    try {
      for (; i < first + length; ++i)
        store_value(tensor.dtype, value_at(static_cast<std::int64_t>(i)), dense + i * size);
    } catch (const Error& error) {
      throw InitError("the init of `{}` fails at i = {}: {}", tensor.name, i, error.what());
    }
  });
}

void evaluate(const Tensor& tensor, std::byte* dense) {
  const Expression expression(tensor.init.expr);
  static thread_local std::int64_t index = 0;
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
  const Random random(key_of("inputs 1", seed, draw, tensor.name));
  const Init& init = tensor.init;
  switch (init.kind) {
    case InitKind::randn: draw_normals_in_pieces(tensor, random, dense.data()); break;
    case InitKind::rand:
      for_each_piece(tensor.elements(), [&](std::size_t first, std::size_t length) {
        draw_uniform(tensor.dtype, random.after(first), length, &dense[first * size_of(tensor.dtype)]);
      });
      break;
    case InitKind::ones: fill(tensor, dense.data(), [](std::int64_t) { return std::int64_t{1}; }); break;
    case InitKind::arange: fill(tensor, dense.data(), [](std::int64_t i) { return i; }); break;
    case InitKind::randint:
      fill(tensor, dense.data(), [&](std::int64_t i) { return random.after(i).between(init.low, init.high); });
      break;
    case InitKind::expr: evaluate(tensor, dense.data()); break;
    case InitKind::file: load_npy(tensor, blobs.path(init.file), dense.data()); break;
    default: std::ranges::fill(dense, std::byte{0});
  }
}

}  // namespace ksweep
