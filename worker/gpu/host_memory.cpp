#include "worker/gpu/host_memory.h"

#include <sys/mman.h>

#include "worker/device/parallel.h"
#include "worker/gpu/platform.h"

namespace ksweep {
namespace {

// The runtime would fault the pages in one by one, on one core.
void populate(std::span<std::byte> pages, int advice) {
  for_each_piece(
      pages.size(), [&](std::size_t first, std::size_t length) { madvise(&pages[first], length, advice); },
      kPieceBytes);
}

}  // namespace

HostMemory::HostMemory(std::size_t bytes, const SharedBuffer* image) {
  constexpr std::size_t kGap = std::size_t{256} << 20;
  const auto require = [](bool is_done) {
    if (!is_done) throw DeviceFull("the host is out of memory");
  };
  const std::size_t room = bytes + 2 * kGap + kHugePageBytes;
  void* space = mmap(nullptr, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  require(space != MAP_FAILED);
  space_ = {space, [room](void* start) { munmap(start, room); }};
  bytes_ = {static_cast<std::byte*>(space) + kGap + -reinterpret_cast<std::uintptr_t>(space) % kHugePageBytes, bytes};
  if (image != nullptr) {
    image->map_privately(bytes_.data());
    image_ = image->bytes();
  }
  require(mprotect(bytes_.data(), bytes, PROT_READ | PROT_WRITE) == 0);
  if (image == nullptr) populate(bytes_, MADV_POPULATE_WRITE);
}

void HostMemory::write(std::size_t offset, std::span<const std::byte> from) const {
  const std::size_t first = pieces_in(offset, kHugePageBytes) * kHugePageBytes;
  const std::size_t end = (offset + from.size()) / kHugePageBytes * kHugePageBytes;
  if (image_.empty() || from.data() != &image_[offset] || first >= end) return copy_bytes(from, &bytes_[offset]);
  // The whole pages show the image again once their own copies are dropped.
  madvise(&bytes_[first], end - first, MADV_DONTNEED);
  populate(bytes_.subspan(first, end - first), MADV_POPULATE_READ);
  copy_bytes(from.first(first - offset), &bytes_[offset]);
  copy_bytes(from.subspan(end - offset), bytes_.data() + end);
}

}  // namespace ksweep
