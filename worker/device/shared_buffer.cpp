#include "worker/device/shared_buffer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/base/error.h"

namespace ksweep {

SharedBuffer::SharedBuffer(BufferSpec spec) : spec_(std::move(spec)), fd_(memfd_create("tensor", MFD_CLOEXEC)) {
  if (!fd_ || ftruncate(fd_.get(), static_cast<off_t>(spec_.bytes)) != 0) throw_errno("allocate", "the tensors");
  map();
}

SharedBuffer::SharedBuffer(BufferSpec spec, const std::string& path)
    : spec_(std::move(spec)), fd_(open_file(path, O_RDWR | O_CLOEXEC)) {
  map();
}

void SharedBuffer::map() {
  void* start = mmap(nullptr, spec_.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd_.get(), 0);
  if (start == MAP_FAILED) throw_errno("allocate", "the tensors");
  start_ = {static_cast<std::byte*>(start), [bytes = spec_.bytes](std::byte* mapped) { munmap(mapped, bytes); }};
  if (madvise(start, spec_.bytes, MADV_DONTFORK) != 0) throw_errno("protect", "a tensor");
}

std::string SharedBuffer::path() const { return fmt::format("/proc/{}/fd/{}", getpid(), fd_.get()); }

}  // namespace ksweep
