#pragma once

#include <cstdint>
#include <string>

namespace ksweep {

// The calling thread's controls of floating-point arithmetic, without the flags that arithmetic sets.
struct FloatMode {
  static FloatMode current();
  bool operator==(const FloatMode&) const = default;

  int rounding = 0;
  bool flushes_subnormals = false;
  std::uint64_t all_controls = 0;
};

// As in "flush-to-zero is on".
std::string describe_change(const FloatMode& before, const FloatMode& after);

}  // namespace ksweep
