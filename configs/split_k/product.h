// c = a @ b for CUDA, HIP and OpenCL alike, with one thread for each element of c. The file that includes this one
// defines KERNEL, FUNCTION, GLOBAL, ROW, COLUMN and SLICE.
#ifndef SPLITS
#define SPLITS 1
#endif

FUNCTION float sum_of_terms(GLOBAL const float* a, GLOBAL const float* b, int n, int k, int first, int end) {
  float sum = 0;
  for (int i = first; i < end && i < k; ++i) sum += a[ROW * k + i] * b[i * n + COLUMN];
  return sum;
}

KERNEL product(GLOBAL const float* a, GLOBAL const float* b, GLOBAL float* c, int m, int n, int k) {
  if (ROW < m && COLUMN < n) c[ROW * n + COLUMN] = sum_of_terms(a, b, n, k, 0, k);
}

KERNEL partial_products(GLOBAL const float* a, GLOBAL const float* b, GLOBAL float* parts, int m, int n, int k) {
  const int each = (k + SPLITS - 1) / SPLITS;
  if (ROW < m && COLUMN < n)
    parts[(SLICE * m + ROW) * n + COLUMN] = sum_of_terms(a, b, n, k, SLICE * each, (SLICE + 1) * each);
}

KERNEL add_parts(GLOBAL const float* parts, GLOBAL float* c, int m, int n) {
  if (ROW >= m || COLUMN >= n) return;
  float sum = 0;
  for (int slice = 0; slice < SPLITS; ++slice) sum += parts[(slice * m + ROW) * n + COLUMN];
  c[ROW * n + COLUMN] = sum;
}
