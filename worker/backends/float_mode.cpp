#include "worker/backends/float_mode.h"

#include <cfenv>

namespace ksweep {

FloatMode FloatMode::current() {
  femode_t mode{};
  fegetmode(&mode);
#if defined(__x86_64__)
  constexpr std::uint32_t kControls = 0xffc0;
  constexpr std::uint32_t kRounding = 0x6000;
  constexpr std::uint32_t kFlushes = 0x8040;
  return {static_cast<int>(mode.__mxcsr & kRounding), (mode.__mxcsr & kFlushes) != 0,
          (mode.__mxcsr & kControls) | std::uint64_t{mode.__control_word} << 16};
#else
  constexpr std::uint32_t kFlushes = 1 << 24;  // of AArch64
  return {fegetround(), (mode & kFlushes) != 0, mode};
#endif
}

std::string describe_change(const FloatMode& before, const FloatMode& after) {
  if (before.flushes_subnormals != after.flushes_subnormals) return "subnormal numbers are flushed to zero";
  return before.rounding != after.rounding ? "the rounding direction is another"
                                           : "the exception masks or the x87 controls are others";
}

}  // namespace ksweep
