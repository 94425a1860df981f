// Doubles `x`, in a time that grows with STEPS. MARK changes only the object, and FACTOR the answer.
#ifndef STEPS
#define STEPS 1
#endif
#ifndef MARK
#define MARK 0
#endif
#ifndef FACTOR
#define FACTOR 2
#endif

extern "C" int mark() { return MARK; }

extern "C" void twice(const float* x, float* y, int n) {
  for (int step = 0; step < 4 * (STEPS); ++step) {
    for (int i = 0; i < n; ++i) y[i] = (FACTOR)*x[i];
    asm volatile("" ::: "memory");
  }
}
