#pragma once

#include "worker/device/shared_buffer.h"

namespace ksweep {

// A heat's buffers, in memory that the runner shares with the kernels' processes at the same addresses. Wide unmapped
// gaps lie between them, so an access that jumps a guard band faults instead of landing in a neighbour.
//
// A large input is not shared. Each process has a private view of its image, so no kernel can change it for another.
class CpuArena {
 public:
  CpuArena(std::vector<BufferSpec> specs, bool huge_pages);

  // At first no fork inherits it, since an oracle's arena has the answers.
  void let_forks_inherit(bool inherit) const;

  const BufferSpec& spec(std::size_t buffer) const { return regions_.at(buffer).spec; }
  std::span<std::byte> bytes(std::size_t buffer) const { return {regions_.at(buffer).start, spec(buffer).bytes}; }
  std::span<std::byte> data(std::size_t buffer) const;
  // For a restored buffer, the bytes that its data is restored from, at their own offsets. Otherwise empty.
  std::span<std::byte> saved(std::size_t buffer) const;
  void restore(std::size_t buffer) const;
  // These two are of a large input, and otherwise empty. A process that has written to its view leaves a copy.
  std::span<std::byte> image(std::size_t buffer) const;
  std::span<std::byte> written_copy(std::size_t buffer) const;

  // Where a kernel's process leaves the address that it faulted on.
  volatile std::uintptr_t* fault_address() const { return reinterpret_cast<std::uintptr_t*>(space_.get()); }
  // Where a kernel's process notes that it has written to a large input, which it maps read-only.
  volatile std::uintptr_t* wrote_to_input() const { return fault_address() + 1; }
  // "4096 bytes past the end of `y`", or nothing if the address is not near a buffer.
  std::optional<std::string> describe(std::uintptr_t address) const;
  // The buffer that has the address, if any does.
  const BufferSpec* owner_of(std::uintptr_t address) const;

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(std::byte* start) const;
  };
  struct Region {
    BufferSpec spec;
    std::byte* start = nullptr;
    std::byte* second = nullptr;  // for saved() or written_copy()
    std::optional<SharedBuffer> image;
  };

  std::unique_ptr<std::byte, Unmap> space_;
  std::vector<Region> regions_;
};

}  // namespace ksweep
