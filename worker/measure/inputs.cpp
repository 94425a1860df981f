#include "worker/measure/inputs.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <numbers>

#include "common/base/key.h"
#include "common/model/expression.h"
#include "common/model/npy.h"
#include "worker/device/parallel.h"
#include "worker/measure/layout.h"
#include "worker/measure/vectors.h"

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

  // The top 53 bits, over 2^53. Few processors convert vectors of 64-bit integers, so the top 52 become a mantissa.
  [[gnu::always_inline]] double uniform() {
    const std::uint64_t drawn = bits();
    const auto last = std::bit_cast<double>(-(drawn >> 11 & 1) & std::bit_cast<std::uint64_t>(0x1p-53));
    return std::bit_cast<double>(std::bit_cast<std::uint64_t>(1.0) | drawn >> 12) - 1 + last;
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

// For each point of a block, how many of its coordinates are kept: both or none.
using Kept = std::array<std::uint64_t, Block().size() / 2>;

KSWEEP_WIDE_VECTORS void draw_square(Random random, Block& block, Kept& kept) {
  for (double& value : block) value = 2 * random.uniform() - 1;
  for (std::size_t point = 0; point < kept.size(); ++point) {
    const double u = block[2 * point];
    const double v = block[2 * point + 1];
    kept[point] = 2 * (static_cast<std::uint64_t>(u * u + v * v < 1) & static_cast<std::uint64_t>(u != 0));
  }
}

// Draws that many coordinates of points in the square around the unit circle, and keeps those of the points inside it.
// Returns their number.
std::size_t draw_circle(const Random& random, std::size_t draws, double* values) {
  Block block;
  Kept kept;
  std::size_t count = 0;
  for (std::size_t at = 0; at < draws; at += block.size()) {
    draw_square(random.after(at), block, kept);
    for (std::size_t point = 0; point < kept.size(); ++point) {
      std::memcpy(values + count, &block[2 * point], 2 * sizeof(double));
      count += kept[point];
    }
  }
  return count;
}

// Points outside the circle are dropped, so a piece of the draws learns from the piece before it where its values go.
// The pieces begin in order.
void draw_normals(const Tensor& tensor, Random random, std::byte* dense) {
  constexpr std::size_t kUnknown = SIZE_MAX;
  const std::size_t count = tensor.elements();
  const std::size_t draws = count > kPieceElements ? 128 * Block().size() : Block().size();
  for (std::size_t done = 0; done < count;) {
    const std::size_t pieces = count > kPieceElements ? pieces_in(count - done, draws) : 1;
    std::vector<std::atomic<std::size_t>> starts(pieces + 1);
    for (std::size_t i = 0; i <= pieces; ++i) starts[i] = i == 0 ? done : kUnknown;
    parallel_for(pieces, [&](std::size_t piece) {
      thread_local std::vector<double> values;
      values.resize(draws);
      const std::size_t kept = draw_circle(random.after(piece * draws), draws, values.data());
      starts[piece].wait(kUnknown);
      const std::size_t start = starts[piece];
      const std::size_t end = starts[piece + 1] = std::min(start + kept, count);
      starts[piece + 1].notify_one();
      scale_to_normals(values.data(), kept);
      store_doubles(tensor.dtype, std::span(values).first(end - start), dense + start * size_of(tensor.dtype));
    });
    done = starts.back();
    random = random.after(pieces * draws);
  }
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
    case InitKind::randn: draw_normals(tensor, random, dense.data()); break;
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
