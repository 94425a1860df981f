// The operations of ../cpu/oracles.cpp, with the same arguments, for CUDA, HIP and OpenCL alike.
//
// SUBGROUPS subgroups of 32 threads work on a row, and a block holds PACKING rows. A thread keeps its share of the row
// in registers, so COLS is a constant. The file that includes this defines KERNEL, GLOBAL, SHARED, LANE, PLACE, ROW,
// EXP, MAX, RSQRT, REDUCE and EXCHANGED, the floats of shared memory that REDUCE needs for a row.
#define WIDTH (32 * SUBGROUPS)
#define SLOTS ((COLS + WIDTH - 1) / WIDTH)
#define ADD(a, b) ((a) + (b))

#define EACH(statement)                                        \
  _Pragma("unroll") for (int slot = 0; slot < SLOTS; ++slot) { \
    const int column = slot * WIDTH + LANE;                    \
    if (column < COLS && ROW < rows) statement;                \
  }

#define LOAD_ROW                              \
  SHARED float exchange[PACKING * EXCHANGED]; \
  const long start = (long)ROW * cols;        \
  float kept[SLOTS];                          \
  EACH(kept[slot] = x[start + column])

KERNEL softmax(GLOBAL const float* x, GLOBAL float* y, int rows, int cols) {
  LOAD_ROW
  float peak = -3.4028234e38f;
  EACH(peak = MAX(peak, kept[slot]))
  REDUCE(MAX, peak)
  float sum = 0;
  EACH(sum += kept[slot] = EXP(kept[slot] - peak))
  REDUCE(ADD, sum)
  const float scale = 1 / sum;
  EACH(y[start + column] = kept[slot] * scale)
}

KERNEL rmsnorm(GLOBAL const float* x, GLOBAL const float* u, GLOBAL float* y, int rows, int cols, float eps) {
  LOAD_ROW
  float squares = 0;
  EACH(squares += kept[slot] * kept[slot])
  REDUCE(ADD, squares)
  const float scale = RSQRT(squares / COLS + eps);
  EACH(y[start + column] = kept[slot] * scale * u[column])
}

KERNEL layernorm(GLOBAL const float* x, GLOBAL const float* u, GLOBAL const float* v, GLOBAL float* y, int rows,
                 int cols, float eps) {
  LOAD_ROW
  float sum = 0;
  EACH(sum += kept[slot])
  REDUCE(ADD, sum)
  EACH(kept[slot] -= sum / COLS)
  float squares = 0;
  EACH(squares += kept[slot] * kept[slot])
  REDUCE(ADD, squares)
  const float scale = RSQRT(squares / COLS + eps);
  EACH(y[start + column] = kept[slot] * scale * u[column] + v[column])
}
