#include <cmath>

// What the kernel must compute: the same arguments, with double for float.
extern "C" void row_norms(const double* x, double* y, int rows, int cols) {
  for (int row = 0; row < rows; ++row, x += cols) {
    double sum = 0;
    for (int col = 0; col < cols; ++col) sum += x[col] * x[col];
    y[row] = std::sqrt(sum);
  }
}
