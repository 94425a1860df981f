#include "worker/measure/buffer_spec.h"

#include <algorithm>

namespace ksweep {
namespace {

constexpr std::size_t kLargeInputBytes = std::size_t{1} << 20;
constexpr std::size_t kUniformBytes = std::size_t{256} << 10;
constexpr std::size_t kWideGapBytes = std::size_t{1} << 20;
// Each range is a mapping of its own, and the interpreter's buffers lie 2 TiB apart.
constexpr std::size_t kMostRanges = 4096;
constexpr std::size_t kLongestSparseBytes = std::size_t{1} << 40;

// The inner axes make up blocks without a wide gap, and the others repeat such a block. Each block gets guard bands.
std::vector<ByteRange> ranges_around_elements(const Tensor& tensor, const BufferSpec& spec) {
  const std::size_t size = size_of(tensor.dtype);
  std::vector<std::pair<std::size_t, std::size_t>> axes;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] > 1) axes.emplace_back(tensor.strides[axis] * size, tensor.shape[axis]);
  }
  std::ranges::sort(axes);
  std::size_t block = size;
  std::vector<std::size_t> starts = {spec.data_offset};
  for (const auto& [stride, length] : axes) {
    if (starts.size() == 1 && stride < block + kWideGapBytes) {
      block += stride * (length - 1);
      continue;
    }
    const std::size_t inner = starts.size();
    if (length > kMostRanges / inner) return {{0, spec.bytes}};
    for (std::size_t i = inner; i < inner * length; ++i) starts.push_back(starts[i - inner] + stride);
  }
  std::ranges::sort(starts);
  std::vector<ByteRange> ranges = {{0, 0}};
  for (const std::size_t start : starts) {
    const std::size_t from = (start / kGuardBytes - 1) * kGuardBytes;
    const std::size_t to = (start + block + 2 * kGuardBytes - 1) / kGuardBytes * kGuardBytes;
    if (start != spec.data_offset && from > ranges.back().end()) ranges.push_back({from, 0});
    ranges.back().bytes = to - ranges.back().offset;
  }
  return ranges;
}

}  // namespace

bool is_restored(const Tensor& tensor) { return tensor.access != Access::in && tensor.init.kind != InitKind::poison; }

BufferSpec buffer_spec(const Tensor& tensor, const Target& target) {
  const std::size_t data_bytes = tensor.extent() * size_of(tensor.dtype);
  const std::size_t data_offset = kGuardBytes + tensor.offset * size_of(tensor.dtype);
  BufferSpec spec{.name = tensor.name,
                  .bytes = (data_offset + data_bytes + 2 * kGuardBytes - 1) / kGuardBytes * kGuardBytes,
                  .data_offset = data_offset,
                  .data_bytes = data_bytes,
                  .restored = is_restored(tensor),
                  .is_table = tensor.init.kind == InitKind::pointers};
  const bool may_be_sparse = (target.is_cpu() || target.is_interpreter()) && !tensor.strides.empty() &&
                             data_bytes > 0 && spec.bytes <= kLongestSparseBytes;
  spec.ranges = may_be_sparse ? ranges_around_elements(tensor, spec) : std::vector<ByteRange>{{0, spec.bytes}};
  spec.is_large_input = tensor.access == Access::in && !spec.is_table && bytes_in(spec.ranges) > kLargeInputBytes;
  spec.is_uniform = !tensor.is_input() && !spec.restored && tensor.strides.empty() && data_bytes > kUniformBytes;
  return spec;
}

std::size_t bytes_in(std::span<const ByteRange> ranges) {
  std::size_t total = 0;
  for (const ByteRange& range : ranges) total += range.bytes;
  return total;
}

std::size_t range_with(std::span<const ByteRange> ranges, std::size_t offset) {
  return std::ranges::upper_bound(ranges, offset, {}, &ByteRange::offset) - ranges.begin() - 1;
}

}  // namespace ksweep
