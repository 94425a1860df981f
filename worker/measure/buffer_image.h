#pragma once

#include "worker/device/device.h"
#include "worker/measure/fill_pattern.h"
#include "worker/measure/layout.h"

namespace ksweep {

// What one buffer must hold when a kernel starts: a guard band, the tensor, and another guard band. The gaps that
// strides leave are guards too.
class BufferImage {
 public:
  static constexpr std::size_t kGuardBytes = 4096;

  BufferImage(Tensor tensor, std::size_t buffer);
  static BufferSpec spec_for(const Tensor& tensor);

  const Tensor& tensor() const { return tensor_; }
  std::span<const std::byte> bytes() const { return pages_.bytes(); }
  // Where the first element is among the bytes.
  std::size_t start() const { return start_; }

  void assign(std::span<const std::byte> dense);
  // Swaps some of the bytes with others.
  void exchange(std::size_t offset, std::span<std::byte> other);
  // Fills the guards, and poisons the tensor if it has no init.
  void fill_guards_and_poison(FillPattern pattern);

  // The tensor's elements in this image, or in a buffer that was read back.
  Dense elements() const { return elements_in(bytes()); }
  Dense elements_in(std::span<const std::byte> buffer) const { return {tensor_, buffer.data() + start_}; }

  // These describe how a buffer that was read back differs, if it does.
  std::optional<std::string> damage_to_guards(std::span<const std::byte> buffer) const;
  std::optional<std::string> damage_to_elements(std::span<const std::byte> buffer) const;

 private:
  struct Guard {
    std::size_t offset;
    std::size_t bytes;
  };

  Tensor tensor_;
  std::size_t buffer_;
  std::size_t start_;
  Pages pages_;
  std::vector<Guard> guards_;
};

}  // namespace ksweep
