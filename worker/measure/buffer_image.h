#pragma once

#include "worker/measure/buffer_spec.h"
#include "worker/measure/fill_pattern.h"
#include "worker/measure/layout.h"

namespace ksweep {

// What one buffer must hold when a kernel starts: a guard band, the tensor, and another guard band. The gaps that
// strides leave are guards too.
class BufferImage {
 public:
  BufferImage(Tensor tensor, BufferSpec spec, std::size_t buffer);

  const Tensor& tensor() const { return tensor_; }
  const BufferSpec& spec() const { return spec_; }
  // Only those in the spec's ranges may be touched.
  std::span<const std::byte> bytes() const { return pages_.bytes(); }
  const std::vector<ByteRange>& guards() const { return guards_; }
  // Where the first element is among the bytes.
  std::size_t start() const { return spec_.data_offset; }

  // `produce` writes the tensor's dense elements.
  void assign(const std::function<void(std::span<std::byte>)>& produce);
  // Swaps some of the bytes with others.
  void exchange(std::size_t offset, std::span<std::byte> other);
  // Fills the guards, and poisons the tensor if it has no init.
  void fill_guards_and_poison(FillPattern pattern);

  // The tensor's elements in this image, or in a buffer that was read back.
  Dense elements() const { return elements_in(bytes()); }
  Dense elements_in(std::span<const std::byte> buffer) const { return {tensor_, buffer.data() + start()}; }

  bool matches(std::span<const std::byte> buffer, std::span<const ByteRange> ranges) const;
  // These describe how a buffer that was read back differs, if it does.
  std::optional<std::string> damage_to_guards(std::span<const std::byte> buffer) const;
  // That of the guard bands at both ends alone.
  std::optional<std::string> damage_to_bands(std::span<const std::byte> buffer) const;
  std::optional<std::string> damage_to_elements(std::span<const std::byte> buffer) const;

 private:
  std::optional<std::string> damage_to(std::span<const ByteRange> guards, std::span<const std::byte> buffer) const;

  Tensor tensor_;
  BufferSpec spec_;
  std::size_t buffer_;
  Pages pages_;
  std::vector<ByteRange> guards_;
};

}  // namespace ksweep
