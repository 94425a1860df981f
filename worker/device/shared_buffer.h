#pragma once

#include "common/base/files.h"
#include "worker/device/device.h"

namespace ksweep {

inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

// Gives new shared memory, which starts at a multiple of that size, huge pages if it is large and Linux has them. Each
// process that maps it then saves a page fault for each 4 KiB.
void take_huge_pages(std::span<std::byte> memory);

// A buffer in a file in memory, which a helper that is already running can map too.
class SharedBuffer {
 public:
  // With `small_pages`, it takes memory only as it is touched.
  explicit SharedBuffer(BufferSpec spec, bool small_pages = false);
  // Maps another one's file.
  SharedBuffer(BufferSpec spec, Fd file);

  // Maps it at that address too, read-only. A process that makes it writable there changes only its own pages.
  void map_privately(std::byte* address) const;

  const BufferSpec& spec() const { return spec_; }
  std::span<std::byte> bytes() const { return {start_.get(), spec_.bytes}; }
  // For Process::share(). Nobody can change its size.
  int file() const { return fd_.get(); }

 private:
  void map();

  BufferSpec spec_;
  Fd fd_;
  std::shared_ptr<std::byte> start_;
};

// Copies of the data of restored buffers.
class SavedData {
 public:
  // It passes over a buffer that is not restored.
  void add(const SharedBuffer& buffer);
  void restore() const;

 private:
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> parts_;
};

}  // namespace ksweep
