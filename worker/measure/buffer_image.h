#pragma once

#include "worker/measure/buffer_spec.h"
#include "worker/measure/fill_pattern.h"
#include "worker/measure/layout.h"

namespace ksweep {

// What one buffer must hold when a kernel starts: a guard band, the tensor, and another guard band. The gaps that
// strides leave are guards too.
class BufferImage {
 public:
  // Without `memory`, it has its own.
  BufferImage(Tensor tensor, BufferSpec spec, std::size_t buffer, std::span<std::byte> memory);

  const Tensor& tensor() const { return tensor_; }
  const BufferSpec& spec() const { return spec_; }
  // Only those in the spec's ranges may be touched. The data of a uniform buffer is not among them, and takes no
  // memory.
  std::span<const std::byte> bytes() const { return pages_.bytes(); }
  // All of one of the spec's ranges.
  Pages copy_of(ByteRange range) const;
  // The poison, repeated to fill a word.
  std::uint64_t poison_word() const { return poison_word_; }
  const std::vector<ByteRange>& guards() const { return guards_; }
  // Whether there are guards between the elements.
  bool has_gaps() const { return guards_.size() > 2; }
  // Where the first element is among the bytes.
  std::size_t start() const { return spec_.data_offset; }

  // For each piece of the dense elements, a number that changes whenever the piece may have.
  static constexpr std::size_t kVersionedBytes = std::size_t{1} << 20;
  const std::vector<std::uint64_t>& versions() const { return versions_; }

  // `produce` writes the tensor's dense elements.
  void assign(const std::function<void(std::span<std::byte>)>& produce);
  // Swaps some of the bytes with others.
  void exchange(std::size_t offset, std::span<std::byte> other);
  // Fills the guards, and poisons the tensor if it has no init.
  void fill_guards_and_poison(FillPattern pattern);

  // The tensor's elements in this image, or in a buffer that was read back.
  Dense elements() const;
  Dense elements_in(std::span<const std::byte> buffer) const { return {tensor_, buffer.data() + start()}; }

  // Whether that range of a buffer that was read back has this image's guards, and of an `in` tensor its elements.
  bool is_intact(std::span<const std::byte> buffer, ByteRange range) const;
  // These describe how a buffer that was read back differs, if it does.
  std::optional<std::string> damage_to_guards(std::span<const std::byte> buffer) const;
  // That of the guard bands at both ends alone.
  std::optional<std::string> damage_to_bands(std::span<const std::byte> buffer) const;
  std::optional<std::string> damage_to_elements(std::span<const std::byte> buffer) const;

 private:
  void note_change(ByteRange range);
  std::optional<std::string> damage_to(std::span<const ByteRange> guards, std::span<const std::byte> buffer) const;

  Tensor tensor_;
  BufferSpec spec_;
  std::size_t buffer_;
  Pages pages_;
  std::uint64_t poison_word_ = 0;
  std::vector<ByteRange> guards_;
  std::vector<std::uint64_t> versions_;
};

}  // namespace ksweep
