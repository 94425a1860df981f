// c = a b, for square matrices. A tile of ROWS x COLS sums stays in registers while DEPTH products are added to each.
#define PRAGMA(text) _Pragma(#text)
#define UNROLLED(times) PRAGMA(GCC unroll times)

typedef float Lanes __attribute__((vector_size(32), aligned(4)));

void matmul(const float* a, const float* b, float* c, int n) {
  for (int start = 0; start < n; start += DEPTH) {
    for (int col = 0; col < n; col += COLS) {
      for (int row = 0; row < n; row += ROWS) {
        Lanes sums[ROWS][COLS / 8];
        for (int i = 0; i < ROWS; ++i) {
          for (int j = 0; j < COLS / 8; ++j) sums[i][j] = start > 0 ? ((Lanes*)&c[(row + i) * n + col])[j] : (Lanes){0};
        }
        UNROLLED(UNROLL)
        for (int k = start; k < start + DEPTH; ++k) {
          for (int i = 0; i < ROWS; ++i) {
            for (int j = 0; j < COLS / 8; ++j) sums[i][j] += a[(row + i) * n + k] * ((const Lanes*)&b[k * n + col])[j];
          }
        }
        for (int i = 0; i < ROWS; ++i) {
          for (int j = 0; j < COLS / 8; ++j) ((Lanes*)&c[(row + i) * n + col])[j] = sums[i][j];
        }
      }
    }
  }
}
