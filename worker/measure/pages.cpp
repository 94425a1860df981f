#include "worker/measure/pages.h"

#include <sys/mman.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "worker/device/parallel.h"

namespace ksweep {

// The byte more gives an empty tensor an address too.
Pages::Pages(std::size_t bytes, bool sparse) : bytes_(bytes) {
  void* start = mmap(nullptr, bytes + 1, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | (sparse ? MAP_NORESERVE : 0), -1, 0);
  if (start == MAP_FAILED) throw_errno("allocate", format_bytes(static_cast<double>(bytes)));
  start_ = {static_cast<std::byte*>(start), [bytes](std::byte* mapped) { munmap(mapped, bytes + 1); }};
  if (madvise(start, bytes + 1, MADV_DONTFORK) != 0) throw_errno("protect", "a tensor");
  madvise(start, bytes + 1, sparse ? MADV_NOHUGEPAGE : MADV_HUGEPAGE);
}

Pages& Pages::operator=(Pages&& other) noexcept {
  start_ = std::move(other.start_);
  bytes_ = std::exchange(other.bytes_, 0);
  return *this;
}

Pages Pages::copy_of(std::span<const std::byte> bytes) {
  Pages copy(bytes.size());
  copy_bytes(bytes, copy.data());
  return copy;
}

}  // namespace ksweep
