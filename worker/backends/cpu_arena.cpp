#include "worker/backends/cpu_arena.h"

#include <sys/mman.h>

#include <utility>

#include "common/base/error.h"

namespace ksweep {
namespace {

constexpr std::size_t kGap = std::size_t{256} << 20;

std::size_t with_gap(std::size_t bytes) { return (bytes + 2 * kGap - 1) / kGap * kGap; }

}  // namespace

void CpuArena::Unmap::operator()(std::byte* start) const { munmap(start, bytes); }

CpuArena::CpuArena(std::vector<BufferSpec> specs, bool huge_pages) : space_(nullptr, Unmap{0}) {
  std::size_t total = with_gap(1);
  for (const BufferSpec& spec : specs) total += with_gap(spec.bytes) * (spec.restored || spec.is_large_input ? 2 : 1);
  void* space = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (space == MAP_FAILED) throw_errno("reserve", "addresses for the tensors");
  space_ = {static_cast<std::byte*>(space), Unmap{total}};

  std::byte* next = space_.get();
  const auto share = [&](std::size_t bytes) {
    if (mmap(next, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) ==
        MAP_FAILED) {
      throw_errno("allocate", "the tensors");
    }
    return std::exchange(next, next + with_gap(bytes));
  };
  share(1);
  next -= reinterpret_cast<std::uintptr_t>(next) % kHugePageBytes;
  for (BufferSpec& spec : specs) {
    std::byte* start = share(spec.bytes);
    std::optional<SharedBuffer> image;
    if (spec.is_large_input) {
      image.emplace(spec, !huge_pages).map_privately(start);
    } else if (huge_pages && spec.ranges.size() == 1) {
      take_huge_pages({start, spec.bytes});
    }
    for (std::size_t i = 1; i < spec.ranges.size(); ++i) {
      const std::size_t gap = spec.ranges[i - 1].end();
      if (mprotect(start + gap, spec.ranges[i].offset - gap, PROT_NONE) != 0) throw_errno("protect", "a tensor's gaps");
    }
    regions_.push_back({std::move(spec), start, nullptr, std::move(image)});
  }
  for (Region& region : regions_) {
    if (region.spec.restored || region.image) region.second = share(region.spec.bytes);
  }
  let_forks_inherit(false);
}

void CpuArena::let_forks_inherit(bool inherit) const {
  if (madvise(space_.get(), space_.get_deleter().bytes, inherit ? MADV_DOFORK : MADV_DONTFORK) != 0)
    throw_errno("protect", "the tensors");
}

std::span<std::byte> CpuArena::data(std::size_t buffer) const {
  return bytes(buffer).subspan(spec(buffer).data_offset, spec(buffer).data_bytes);
}

std::span<std::byte> CpuArena::saved(std::size_t buffer) const {
  return {regions_.at(buffer).second, spec(buffer).restored ? spec(buffer).bytes : 0};
}

void CpuArena::restore(std::size_t buffer) const {
  if (!spec(buffer).restored) return;
  for (const ByteRange& range : spec(buffer).ranges) {
    const ByteRange part = spec(buffer).data_in(range);
    std::ranges::copy(part.of(saved(buffer)), part.of(bytes(buffer)).begin());
  }
}

std::span<std::byte> CpuArena::image(std::size_t buffer) const {
  const std::optional<SharedBuffer>& image = regions_.at(buffer).image;
  return image ? image->bytes() : std::span<std::byte>();
}

std::span<std::byte> CpuArena::written_copy(std::size_t buffer) const {
  return {regions_.at(buffer).second, spec(buffer).is_large_input ? spec(buffer).bytes : 0};
}

const BufferSpec* CpuArena::owner_of(std::uintptr_t address) const {
  for (const Region& region : regions_) {
    for (const ByteRange& range : region.spec.ranges) {
      if (address - reinterpret_cast<std::uintptr_t>(region.start + range.offset) < range.bytes) return &region.spec;
    }
  }
  return nullptr;
}

std::optional<std::string> CpuArena::describe(std::uintptr_t address) const {
  std::optional<std::string> nearest;
  std::size_t least = kGap;
  for (std::size_t buffer = 0; buffer < regions_.size(); ++buffer) {
    const auto start = reinterpret_cast<std::uintptr_t>(data(buffer).data());
    const std::uintptr_t end = start + data(buffer).size();
    if (address >= start && address < end)
      return fmt::format("between the strided elements of `{}`, at byte {}", spec(buffer).name, address - start);
    const std::size_t distance = address < start ? start - address : address - end;
    if (distance >= least) continue;
    least = distance;
    nearest = fmt::format("{} bytes {} of `{}`", distance, address < start ? "before the start" : "past the end",
                          spec(buffer).name);
  }
  return nearest;
}

}  // namespace ksweep
