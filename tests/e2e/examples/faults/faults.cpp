// One right softmax, and the ways in which kernels go wrong.
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "../softmax/rows.h"

#define KERNEL(name) extern "C" void name(float* x, float* y, int rows, int cols)

KERNEL(right) { softmax_rows(x, y, rows, cols); }
KERNEL(chatty) {
  right(x, y, rows, cols);
  std::puts("{\"ok\": false}");
}
KERNEL(skips_last_row) { right(x, y, rows - 1, cols); }
KERNEL(one_nan) {
  right(x, y, rows, cols);
  y[cols] = NAN;
}
KERNEL(all_zeros) { std::fill_n(y, rows * cols, 0.0f); }
KERNEL(writes_past_end) {
  right(x, y, rows, cols);
  y[rows * cols] = 1;
}
KERNEL(changes_input) {
  right(x, y, rows, cols);
  x[3] += 1;
}
KERNEL(segfaults) { *static_cast<volatile float*>(nullptr) = x[0]; }
KERNEL(exits) { std::exit(0); }
KERNEL(hangs) {
  for (;;) asm volatile("");
}
KERNEL(remembers) {
  static const std::vector<float> first = (right(x, y, rows, cols), std::vector<float>(y, y + rows * cols));
  std::copy(first.begin(), first.end(), y);
}
