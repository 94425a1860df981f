// `work` takes a time in proportion to elements + extra, and gives the same output whatever `extra` is. `trial` only
// keeps equal comparisons from being deduplicated.
#ifndef PADDING
#define PADDING 0
#endif

extern "C" {

void padding() { asm volatile(".fill %c0, 1, 0" ::"i"(PADDING)); }

void work(const float* x, float* y, int elements, int extra, int /*trial*/) {
  for (int left = elements + extra; left > 0; left -= elements) {
    const int count = left < elements ? left : elements;
    for (int i = 0; i < count; ++i) y[i] = x[i] / (1 + x[i] * x[i]);
  }
}

void nothing(const float* /*x*/, float* /*y*/, int /*elements*/, int /*extra*/, int /*trial*/) {}

}  // extern "C"
