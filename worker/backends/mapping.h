#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <atomic>

#include "worker/backends/cpu_arena.h"

namespace ksweep {

// How a kernel process maps the buffers. Large inputs are read-only, so that the runner need not compare them after
// every run. A write to one is noted and then let through, and the runner finds out what it did.
class Mapping {
 public:
  enum class State : std::uint8_t { writable, guarded, closed };

  Mapping(const CpuArena& arena, std::span<const std::size_t> buffers) : arena_(arena), buffers_(buffers) {}

  const CpuArena& arena() const { return arena_; }

  void set(State state) {
    const State before = state_.exchange(state);
    if (state == State::guarded) writes_let_through_ = 0;
    if (state != before) protect(/*only_large=*/state != State::closed && before != State::closed);
  }

  // The process's own writes, which are none of the kernel's.
  void overwrite(const Overwrite& part, std::span<const std::byte> bytes) const {
    constexpr std::size_t kPage = 4096;
    std::byte* buffer = arena_.bytes(part.buffer).data();
    const bool is_read_only = state_ == State::guarded && arena_.spec(part.buffer).is_large_input;
    const auto protect_part = [&](int protection) {
      if (is_read_only) mprotect(buffer + part.offset / kPage * kPage, part.offset % kPage + part.bytes, protection);
    };
    protect_part(PROT_READ | PROT_WRITE);
    std::ranges::copy(bytes, buffer + part.offset);
    protect_part(PROT_READ);
  }

  // For the signal handler. Each of the kernel's threads may fault once, but a jump into an input faults without end.
  bool lets_write_through(std::uintptr_t address) {
    constexpr int kMostFaults = 4096;
    const BufferSpec* owner = arena_.owner_of(address);
    if (owner == nullptr || !owner->is_large_input || state_ == State::closed || ++writes_let_through_ > kMostFaults)
      return false;
    *arena_.wrote_to_input() = 1;
    state_ = State::writable;
    protect(/*only_large=*/true);
    return true;
  }

 private:
  void protect(bool only_large) const {
    for (const std::size_t buffer : buffers_) {
      const BufferSpec& spec = arena_.spec(buffer);
      if (only_large && !spec.is_large_input) continue;
      const int protection = state_ == State::closed                           ? PROT_NONE
                             : state_ == State::guarded && spec.is_large_input ? PROT_READ
                                                                               : PROT_READ | PROT_WRITE;
      for (const ByteRange& range : spec.ranges) mprotect(&arena_.bytes(buffer)[range.offset], range.bytes, protection);
    }
  }

  const CpuArena& arena_;
  std::span<const std::size_t> buffers_;
  std::atomic<State> state_ = State::writable;
  std::atomic<int> writes_let_through_ = 0;
};

}  // namespace ksweep
