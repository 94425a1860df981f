// libFuzzer's entry points. A target passes if it accepts its input or throws Error, and its own checks hold.
#pragma once

#include <algorithm>
#include <cstdint>

#include "common/base/error.h"

namespace ksweep {

// Each target defines it.
void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

// For a custom mutator.
inline std::size_t replace_input(std::uint8_t* data, std::size_t capacity, std::string_view bytes) {
  return std::ranges::copy(bytes.substr(0, capacity), data).out - data;
}

}  // namespace ksweep

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) try {
  ksweep::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
} catch (const ksweep::Error&) {
  return 0;
}
