#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "worker/backends/cpu_arena.h"

namespace ksweep {

// How a kernel process maps the buffers. Large inputs are read-only, so that the runner need not compare them after
// every run. A write to one is noted and then let through, and the runner gets a copy to find out what it did.
class Mapping {
 public:
  enum class State : std::uint8_t { writable, guarded, closed };

  Mapping(const CpuArena& arena, std::span<const std::size_t> buffers) : arena_(arena), buffers_(buffers) {}

  const CpuArena& arena() const { return arena_; }

  // To `guarded`, or to `closed`, in which only large inputs can still be read.
  void set(State state) {
    const State before = state_.exchange(state);
    if (state == State::guarded) writes_let_through_ = 0;
    if (before == State::writable) protect(/*large=*/true, PROT_READ);
    if ((state == State::closed) != (before == State::closed))
      protect(/*large=*/false, state == State::closed ? PROT_NONE : PROT_READ | PROT_WRITE);
  }

  // The process's own writes, which are none of the kernel's.
  void overwrite(const Overwrite& part, std::span<const std::byte> bytes) {
    const std::size_t before = part.offset % getpagesize();
    const std::span<std::byte> pages = arena_.bytes(part.buffer).subspan(part.offset - before, before + part.bytes);
    const bool is_large = arena_.spec(part.buffer).is_large_input;
    const bool is_read_only = is_large && state_ == State::guarded;
    if (is_read_only) mprotect(pages.data(), pages.size(), PROT_READ | PROT_WRITE);
    std::ranges::copy(bytes, &pages[before]);
    if (is_read_only) mprotect(pages.data(), pages.size(), PROT_READ);
    if (is_large) own_pages_.push_back(pages);
  }

  // Ends a run. The large inputs show their images again.
  void drop_own_pages() {
    for (const std::size_t buffer : buffers_) {
      if (*arena_.wrote_to_input() == 0 || !arena_.spec(buffer).is_large_input) continue;
      for (const ByteRange& range : arena_.spec(buffer).ranges) {
        std::ranges::copy(range.of(arena_.bytes(buffer)), &arena_.written_copy(buffer)[range.offset]);
        own_pages_.push_back(range.of(arena_.bytes(buffer)));
      }
    }
    for (const std::span<std::byte> pages : std::exchange(own_pages_, {}))
      madvise(pages.data(), pages.size(), MADV_DONTNEED);
  }

  // For the signal handler. Each of the kernel's threads may fault once, but a jump into an input faults without end.
  bool lets_write_through(std::uintptr_t address) {
    constexpr int kMostFaults = 4096;
    const BufferSpec* owner = arena_.owner_of(address);
    if (owner == nullptr || !owner->is_large_input || state_ == State::closed || ++writes_let_through_ > kMostFaults)
      return false;
    *arena_.wrote_to_input() = 1;
    state_ = State::writable;
    protect(/*large=*/true, PROT_READ | PROT_WRITE);
    return true;
  }

 private:
  void protect(bool large, int protection) const {
    for (const std::size_t buffer : buffers_) {
      const BufferSpec& spec = arena_.spec(buffer);
      if (spec.is_large_input != large) continue;
      for (const ByteRange& range : spec.ranges) mprotect(&arena_.bytes(buffer)[range.offset], range.bytes, protection);
    }
  }

  const CpuArena& arena_;
  std::span<const std::size_t> buffers_;
  std::vector<std::span<std::byte>> own_pages_;  // of large inputs
  std::atomic<State> state_ = State::guarded;
  std::atomic<int> writes_let_through_ = 0;
};

}  // namespace ksweep
