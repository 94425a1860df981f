#include "worker/device/shared_buffer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/error.h"
#include "worker/device/parallel.h"

namespace ksweep {

void take_huge_pages(std::span<std::byte> memory) {
  constexpr int kCollapse = 25;  // MADV_COLLAPSE, of Linux 6.1
  if (memory.size() <= kPieceBytes) return;
  parallel_for(memory.size() / kHugePageBytes, [&](std::size_t page) {
    memory[page * kHugePageBytes] = {};  // Linux leaves alone a range without any page
    madvise(&memory[page * kHugePageBytes], kHugePageBytes, kCollapse);
  });
}

SharedBuffer::SharedBuffer(BufferSpec spec, bool small_pages)
    : spec_(std::move(spec)), fd_(memfd_create("tensor", MFD_CLOEXEC | MFD_ALLOW_SEALING)) {
  if (!fd_ || ftruncate(fd_.get(), static_cast<off_t>(spec_.bytes)) != 0) throw_errno("allocate", "the tensors");
  fcntl(fd_.get(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL);
  map();
  if (spec_.ranges.size() <= 1 && !small_pages) take_huge_pages(bytes());
}

SharedBuffer::SharedBuffer(BufferSpec spec, Fd file) : spec_(std::move(spec)), fd_(std::move(file)) { map(); }

void SharedBuffer::map() {
  const std::size_t room = spec_.bytes + kHugePageBytes;
  void* space = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (space == MAP_FAILED) throw_errno("allocate", "the tensors");
  auto* start = static_cast<std::byte*>(space) + -reinterpret_cast<std::uintptr_t>(space) % kHugePageBytes;
  start_ = {start, [space, room](std::byte* /*start*/) { munmap(space, room); }};
  if (mmap(start, spec_.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd_.get(), 0) == MAP_FAILED)
    throw_errno("allocate", "the tensors");
  if (madvise(start, spec_.bytes, MADV_DONTFORK) != 0) throw_errno("protect", "a tensor");
}

void SharedBuffer::map_privately(std::byte* address) const {
  if (mmap(address, spec_.bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE, fd_.get(), 0) == MAP_FAILED)
    throw_errno("allocate", "the tensors");
}

void SavedData::add(const SharedBuffer& buffer) {
  if (!buffer.spec().restored) return;
  for (const ByteRange& range : buffer.spec().ranges) {
    const std::span<std::byte> part = buffer.spec().data_in(range).of(buffer.bytes());
    parts_.emplace_back(part.data(), std::vector(part.begin(), part.end()));
  }
}

void SavedData::restore() const {
  for (const auto& [start, bytes] : parts_) copy_bytes(bytes, start);
}

}  // namespace ksweep
