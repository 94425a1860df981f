// Between a tensor's layout in memory and its dense form, which has the elements in row-major order without gaps.
#pragma once

#include "common/model/tensor.h"
#include "worker/measure/pages.h"

namespace ksweep {

// Calls visit(flat index, offset in elements) for each element.
template <class Visit>
void for_each_element(const Tensor& tensor, Visit visit) {
  std::vector<std::int64_t> index(tensor.shape.size());
  std::size_t offset = 0;
  for (std::size_t flat = 0, count = tensor.elements(); flat < count; ++flat) {
    visit(flat, offset);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      offset += tensor.strides[axis];
      if (++index[axis] < tensor.shape[axis]) break;
      offset -= tensor.strides[axis] * tensor.shape[axis];
      index[axis] = 0;
    }
  }
}

// The offset in elements of the element with that flat index.
std::size_t offset_of(const Tensor& tensor, std::size_t flat);

// A tensor's elements in dense form: a view where they already are so, otherwise a copy.
class Dense {
 public:
  Dense(const Tensor& tensor, const std::byte* data);
  explicit Dense(Pages elements) : copy_(std::move(elements)), bytes_(copy_->bytes()) {}
  std::span<const std::byte> bytes() const { return bytes_; }

 private:
  std::optional<Pages> copy_;
  std::span<const std::byte> bytes_;
};

void scatter(const Tensor& tensor, std::span<const std::byte> dense, std::byte* data);

// A copy in the oracle's types: floats as double, integers as they are.
Pages widen(DType dtype, std::span<const std::byte> dense);
void widen(DType dtype, std::span<const std::byte> dense, std::span<std::byte> wide);

// "[3, 17]".
std::string format_index(const Tensor& tensor, std::size_t flat);

}  // namespace ksweep
