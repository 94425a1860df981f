#include <cmath>

#ifndef LANES
#define LANES 1
#endif

// The length of each row, summed in LANES independent parts.
extern "C" void row_norms(const float* x, float* y, int rows, int cols) {
  for (int row = 0; row < rows; ++row, x += cols) {
    float parts[LANES] = {};
    int col = 0;
    for (; col + LANES <= cols; col += LANES) {
      for (int lane = 0; lane < LANES; ++lane) parts[lane] += x[col + lane] * x[col + lane];
    }
    float sum = 0;
    for (; col < cols; ++col) sum += x[col] * x[col];
    for (const float part : parts) sum += part;
    y[row] = std::sqrt(sum);
  }
}
