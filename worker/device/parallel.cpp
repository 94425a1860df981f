#include "worker/device/parallel.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <thread>

namespace ksweep {
namespace {

std::vector<std::uint32_t> parallel_cores;

// A new thread has its starter's cores, and a runner that times kernels is pinned to one.
void move_to_parallel_cores() {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const std::uint32_t core : parallel_cores) CPU_SET(core, &set);
  sched_setaffinity(0, sizeof set, &set);
}

}  // namespace

void set_parallel_cores(std::vector<std::uint32_t> cores) { parallel_cores = std::move(cores); }

void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::exception_ptr> errors(count);
  std::atomic<std::size_t> next = 0;
  const auto take_work = [&] {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        work(i);
      } catch (...) {
        errors[i] = std::current_exception();
        next = count;
      }
    }
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() + 1 < std::min(count, parallel_cores.size())) {
      threads.emplace_back([&] {
        move_to_parallel_cores();
        take_work();
      });
      std::this_thread::yield();  // so that it can leave this core
    }
    take_work();
  }
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

void for_each_piece(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work, std::size_t piece) {
  if (count == 0) return;
  if (count <= piece) return work(0, count);
  parallel_for(pieces_in(count, piece), [&](std::size_t i) { work(i * piece, std::min(piece, count - i * piece)); });
}

void copy_bytes(std::span<const std::byte> from, std::byte* to) {
  const auto copy = [&](std::size_t first, std::size_t length) { std::memcpy(to + first, &from[first], length); };
  for_each_piece(from.size(), copy, kPieceBytes);
}

bool equal_bytes(std::span<const std::byte> a, const std::byte* b) {
  std::atomic<bool> equal = true;
  const auto compare = [&](std::size_t first, std::size_t length) {
    if (equal && std::memcmp(&a[first], b + first, length) != 0) equal = false;
  };
  for_each_piece(a.size(), compare, kPieceBytes);
  return equal;
}

}  // namespace ksweep
