// Spreads the passes over large tensors among the cores. The threads have ended when a function returns.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

namespace ksweep {

// Until this is called, the calling thread does all the work.
void set_parallel_cores(std::vector<std::uint32_t> cores);

// One piece of work, which takes long beside starting a thread.
inline constexpr std::size_t kPieceElements = std::size_t{1} << 20;
inline constexpr std::size_t kPieceBytes = std::size_t{8} << 20;

constexpr std::size_t pieces_in(std::size_t count, std::size_t piece = kPieceElements) {
  return (count + piece - 1) / piece;
}

// Calls work(i) for each i below `count`. If several calls throw, the exception of the lowest i is thrown.
void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work);

// Calls work(first, length) for each piece of `count` elements. The pieces do not depend on the number of cores.
void for_each_piece(std::size_t count, const std::function<void(std::size_t, std::size_t)>& work,
                    std::size_t piece = kPieceElements);

void copy_bytes(std::span<const std::byte> from, std::byte* to);
bool equal_bytes(std::span<const std::byte> a, const std::byte* b);

}  // namespace ksweep
