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

// Its time depends on what an earlier call left, and on the branch predictor.
void sort(const float* /*x*/, float* y, int elements, int /*extra*/, int /*trial*/) {
  for (int i = 1; i < elements; ++i) {
    const float value = y[i];
    int at = i;
    for (; at > 0 && y[at - 1] > value; --at) y[at] = y[at - 1];
    y[at] = value;
  }
}

void nothing(const float* /*x*/, float* /*y*/, int /*elements*/, int /*extra*/, int /*trial*/) {}

}  // extern "C"
