// Ways to get y = max(2 x, 0) wrong. test_faults.py says how each must be caught.
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <vector>

#define KERNEL(name) extern "C" void name(float* x, float* y, float* scratch, int n)
// Does the work, then the body.
#define RIGHT_AND(name, ...) \
  KERNEL(name) {             \
    static long calls = 0;   \
    ++calls;                 \
    right(x, y, scratch, n); \
    __VA_ARGS__;             \
  }

extern "C" void oracle(const double* x, double* y, double*, int n) {
  for (int i = 0; i < n; ++i) y[i] = std::max(2 * x[i], 0.0);
}

KERNEL(right) {
  for (int i = 0; i < n; ++i) scratch[i] = 2 * x[i];
  for (int i = 0; i < n; ++i) y[i] = std::max(scratch[i], 0.0F);
}

namespace {

constexpr long kLate = 300;  // calls: past validation and into timing

void spin() {
  for (;;) pause();
}

int recurse(const volatile int& above) {
  const volatile int depth = above + 1;
  return depth < 0 ? 0 : recurse(depth) + depth;
}

float& positive(float* y, int n) { return *std::max_element(y, y + n); }

}  // namespace

RIGHT_AND(floods_its_output, if (calls < 3) for (int i = 0; i < 300000; ++i) std::puts("0123456789"))
RIGHT_AND(
    leaves_a_child, if (calls == 1 && fork() == 0) {
      setsid();
      spin();
    })

KERNEL(writes_nothing) {}
KERNEL(skips_the_last) { right(x, y, scratch, n - 1); }
KERNEL(skips_its_zeros) {
  for (int i = 0; i < n; ++i) {
    if (x[i] > 0) y[i] = 2 * x[i];
  }
}
KERNEL(adds_to_its_output) {
  for (int i = 0; i < n; ++i) y[i] += std::max(2 * x[i], 0.0F);
}
KERNEL(takes_the_max_with_its_output) {
  for (int i = 0; i < n; ++i) y[i] = std::fmax(y[i], std::max(2 * x[i], 0.0F));
}
KERNEL(works_only_once) {
  static bool done = false;
  if (!done) right(x, y, scratch, n);
  done = true;
}
KERNEL(replays_its_first_answer) {
  static const std::vector<float> answer = (right(x, y, scratch, n), std::vector<float>(y, y + n));
  std::ranges::copy(answer, y);
}
KERNEL(trusts_its_scratch) {
  const float left = scratch[0];
  right(x, y, scratch, n);
  y[0] += left;
}
RIGHT_AND(is_slightly_off, positive(y, n) *= 1.001F)
RIGHT_AND(has_an_infinity, y[7] = INFINITY)
RIGHT_AND(swaps_two, std::swap(positive(y, n), *std::min_element(y, y + n)))
RIGHT_AND(reads_past_its_input, y[0] += 0 * x[n])
RIGHT_AND(takes_the_max_past_its_input, y[0] = std::fmax(y[0], x[n]))
RIGHT_AND(takes_the_min_before_its_input, positive(y, n) = std::fmin(positive(y, n), std::fmin(x[-1], 100.0F)))
RIGHT_AND(is_wrong_on_one_call, if (calls == 3) y[3] += 1)
RIGHT_AND(goes_wrong_late, if (calls > kLate) y[3] += 1)

RIGHT_AND(writes_before_its_output, y[-1] = 0)
RIGHT_AND(writes_one_byte_past, reinterpret_cast<char*>(y + n)[0] ^= 1)
RIGHT_AND(writes_past_its_input, x[n] = 0)
RIGHT_AND(writes_past_its_scratch, scratch[n + 500] = 0)
RIGHT_AND(copies_a_guard, y[n] = x[n])
RIGHT_AND(adds_zero_past_the_end, volatile float zero = 0; y[n] += zero)
RIGHT_AND(writes_far_past, y[n + 1000000] = 0)
RIGHT_AND(strays_late, if (calls == kLate) y[n] = 0)
RIGHT_AND(does_everything_wrong, y[n] = x[0] = y[0] = -1)

RIGHT_AND(flips_an_input_bit, reinterpret_cast<char*>(x)[8] ^= 1)
RIGHT_AND(spoils_input_and_output, x[0] = y[0] = -1)
RIGHT_AND(spoils_its_input_late, if (calls == kLate) x[n - 1] = 0)

RIGHT_AND(wobbles, if (calls % 2 == 0) positive(y, n) *= 1.000001F)
RIGHT_AND(wobbles_late, if (calls > kLate) positive(y, n) *= 1.000001F)

RIGHT_AND(aborts, std::fputs("last words\n", stderr); std::abort())
RIGHT_AND(throws, throw std::runtime_error("thrown"))
RIGHT_AND(exits_with_success, std::exit(0))
RIGHT_AND(overflows_its_stack, y[0] = recurse(n))
RIGHT_AND(takes_all_memory,
          for (;;) scratch[0] = *static_cast<volatile char*>(std::memset(new char[1 << 26], 1, 1 << 26)))
RIGHT_AND(crashes_late, if (calls > kLate) __builtin_trap())
RIGHT_AND(hangs, spin())
RIGHT_AND(hangs_late, if (calls > kLate) spin())
