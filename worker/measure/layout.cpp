#include "worker/measure/layout.h"

#include <fmt/format.h>

#include <algorithm>

#include "worker/device/parallel.h"

namespace ksweep {

std::size_t offset_of(const Tensor& tensor, std::size_t flat) {
  if (tensor.strides.empty()) return flat;
  std::size_t offset = 0;
  for (std::size_t axis = tensor.shape.size(); axis-- > 0; flat /= tensor.shape[axis])
    offset += flat % tensor.shape[axis] * tensor.strides[axis];
  return offset;
}

Dense::Dense(const Tensor& tensor, const std::byte* data) : bytes_(data, tensor.elements() * size_of(tensor.dtype)) {
  if (tensor.strides.empty()) return;
  const std::span<std::byte> copy = copy_.emplace(bytes_.size()).bytes();
  const std::size_t size = size_of(tensor.dtype);
  for_each_element(tensor, [&](std::size_t flat, std::size_t offset) {
    std::memcpy(&copy[flat * size], data + offset * size, size);
  });
  bytes_ = copy;
}

void scatter(const Tensor& tensor, std::span<const std::byte> dense, std::byte* data) {
  if (tensor.strides.empty()) {
    std::ranges::copy(dense, data);
    return;
  }
  const std::size_t size = size_of(tensor.dtype);
  for_each_element(tensor, [&](std::size_t flat, std::size_t offset) {
    std::memcpy(data + offset * size, &dense[flat * size], size);
  });
}

Pages widen(DType dtype, std::span<const std::byte> dense) {
  Pages wide(dense.size() / size_of(dtype) * size_of(widened(dtype)));
  widen(dtype, dense, wide.bytes());
  return wide;
}

void widen(DType dtype, std::span<const std::byte> dense, std::span<std::byte> wide) {
  if (!is_float(dtype)) return copy_bytes(dense, wide.data());
  for_each_piece(dense.size() / size_of(dtype), [&](std::size_t first, std::size_t length) {
    load_doubles(dtype, &dense[first * size_of(dtype)], {reinterpret_cast<double*>(wide.data()) + first, length});
  });
}

std::string format_index(const Tensor& tensor, std::size_t flat) {
  std::vector<std::size_t> index(tensor.shape.size());
  for (std::size_t axis = index.size(); axis-- > 0;) {
    index[axis] = flat % tensor.shape[axis];
    flat /= tensor.shape[axis];
  }
  return fmt::format("[{}]", fmt::join(index, ", "));
}

}  // namespace ksweep
