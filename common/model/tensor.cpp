#include "common/model/tensor.h"

#include <algorithm>

#include "common/base/error.h"

namespace ksweep {

bool Init::operator==(const Init&) const = default;

bool Tensor::is_computed_from(std::string_view other) const {
  return std::ranges::any_of(
      init.sources, [&](const Tensor& source) { return source.name == other || source.is_computed_from(other); });
}

std::size_t Tensor::elements() const {
  std::size_t count = 1;
  for (const std::int64_t length : shape) count *= length;
  return count;
}

std::size_t Tensor::extent() const {
  if (strides.empty() || elements() == 0) return elements();
  std::size_t last = 0;
  for (std::size_t axis = 0; axis < std::min(shape.size(), strides.size()); ++axis)
    last += (shape[axis] - 1) * strides[axis];
  return last + 1;
}

std::vector<std::int64_t> Tensor::all_strides() const {
  if (!strides.empty()) return strides;
  std::vector<std::int64_t> row_major(shape.size(), 1);
  for (std::size_t axis = shape.size(); axis-- > 1;) row_major[axis - 1] = row_major[axis] * shape[axis];
  return row_major;
}

const Tensor* find_tensor(std::span<const Tensor> tensors, std::string_view name) {
  for (const Tensor& tensor : tensors) {
    if (tensor.name == name) return &tensor;
  }
  return nullptr;
}

std::size_t position_of_tensor(std::span<const Tensor> tensors, std::string_view name) {
  const Tensor* tensor = find_tensor(tensors, name);
  if (tensor == nullptr) throw Error("there is no tensor `{}`", name);
  return tensor - tensors.data();
}

}  // namespace ksweep
