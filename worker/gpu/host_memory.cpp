#include "worker/gpu/host_memory.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>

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

bool HostMemory::is_of_image(std::size_t offset, std::span<const std::byte> part) const {
  return !image_.empty() && part.data() == &image_[offset];
}

bool HostMemory::shows_image(ByteRange range) const {
  constexpr std::uint64_t kOfFile = std::uint64_t{1} << 61;
  const std::size_t page = getpagesize();
  const auto start = reinterpret_cast<std::uintptr_t>(&bytes_[range.offset]);
  std::vector<std::uint64_t> pages(pieces_in(start + range.bytes, page) - start / page);
  const Fd map(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
  const std::size_t length = pages.size() * sizeof pages[0];
  return std::cmp_equal(pread(map.get(), pages.data(), length, static_cast<off_t>(start / page * sizeof pages[0])),
                        length) &&
         std::ranges::all_of(pages, [](std::uint64_t entry) { return (entry & kOfFile) != 0; });
}

bool HostMemory::has(std::size_t offset, std::span<const std::byte> expected) const {
  std::atomic<bool> is_equal = true;
  const auto compare = [&](std::size_t first, std::size_t length) {
    if (is_of_image(offset, expected) && shows_image({offset + first, length})) return;
    if (!equal_bytes(expected.subspan(first, length), &bytes_[offset + first])) is_equal = false;
  };
  for_each_piece(expected.size(), compare, kPieceBytes);
  return is_equal;
}

void HostMemory::write(std::size_t offset, std::span<const std::byte> from) const {
  const std::size_t first = pieces_in(offset, kHugePageBytes) * kHugePageBytes;
  const std::size_t end = (offset + from.size()) / kHugePageBytes * kHugePageBytes;
  if (!is_of_image(offset, from) || first >= end) return copy_bytes(from, &bytes_[offset]);
  // The whole pages show the image again once their own copies are dropped.
  madvise(&bytes_[first], end - first, MADV_DONTNEED);
  populate(bytes_.subspan(first, end - first), MADV_POPULATE_READ);
  copy_bytes(from.first(first - offset), &bytes_[offset]);
  copy_bytes(from.subspan(end - offset), bytes_.data() + end);
}

}  // namespace ksweep
