// Doubles `x`, in a time that grows with STEPS.
extern "C" void twice(const float* x, float* y, int n) {
  for (int step = 0; step < 4 * (STEPS); ++step) {
    for (int i = 0; i < n; ++i) y[i] = 2 * x[i];
    asm volatile("" ::: "memory");
  }
}

extern "C" void all_but_one(const float* x, float* y, int n) { twice(x, y, n - 1); }

extern "C" void oracle(const double* x, double* y, int n) {
  for (int i = 0; i < n; ++i) y[i] = 2 * x[i];
}
