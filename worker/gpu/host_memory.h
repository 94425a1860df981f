#pragma once

#include "worker/device/shared_buffer.h"

namespace ksweep {

// A buffer of an OpenCL device that is the host's own CPU. Wide unmapped gaps lie around it, so that a stray access
// faults and harms nothing else.
class HostMemory {
 public:
  // With an image, it is a private view of that, and has pages of its own only where something has written to it.
  // Throws DeviceFull.
  HostMemory(std::size_t bytes, const SharedBuffer* image);

  std::span<std::byte> bytes() const { return bytes_; }
  // Changes no byte outside the range, where a kernel's write may be waiting to be found.
  void write(std::size_t offset, std::span<const std::byte> from) const;
  bool has(std::size_t offset, std::span<const std::byte> expected) const;

 private:
  bool is_of_image(std::size_t offset, std::span<const std::byte> part) const;
  // Whether Linux says that each page in that range is the image's own, so that it need not be read.
  bool shows_image(ByteRange range) const;

  std::shared_ptr<void> space_;
  std::span<std::byte> bytes_;
  std::span<const std::byte> image_;
};

}  // namespace ksweep
