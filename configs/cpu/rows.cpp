// Operations on each row of a matrix. oracles.cpp defines them.
#include "lanes.h"

namespace {

// 1 / sqrt(mean((x - centre)^2) + eps)
float inverse_spread(const float* x, float centre, int cols, float eps) {
  Floats squares{};
  for_columns(cols, [&](auto at) {
    const Floats distance = at.load(x, centre) - centre;
    squares += distance * distance;
  });
  return 1 / __builtin_sqrtf(sum_of(squares) / static_cast<float>(cols) + eps);
}

template <class Function>
void map_elements(const float* x, const float* u, float* y, int rows, int cols, Function function) {
  for_rows(rows, [=](std::ptrdiff_t row) {
    const std::ptrdiff_t start = row * cols;
    for_columns(cols, [&](auto at) { at.store(y + start, function(at.load(x + start), at.load(u + start))); });
  });
}

}  // namespace

extern "C" {

void rmsnorm(const float* x, const float* u, float* y, int rows, int cols, float eps) {
  for_rows(rows, [=](std::ptrdiff_t row) {
    const float* in = x + row * cols;
    const float scale = inverse_spread(in, 0, cols, eps);
    for_columns(cols, [&](auto at) { at.store(y + row * cols, at.load(in) * scale * at.load(u)); });
  });
}

void layernorm(const float* x, const float* u, const float* v, float* y, int rows, int cols, float eps) {
  for_rows(rows, [=](std::ptrdiff_t row) {
    const float* in = x + row * cols;
    Floats sums{};
    for_columns(cols, [&](auto at) { sums += at.load(in); });
    const float mean = sum_of(sums) / static_cast<float>(cols);
    const float scale = inverse_spread(in, mean, cols, eps);
    for_columns(cols,
                [&](auto at) { at.store(y + row * cols, (at.load(in) - mean) * scale * at.load(u) + at.load(v)); });
  });
}

void softmax(const float* x, float* y, int rows, int cols) {
  for_rows(rows, [=](std::ptrdiff_t row) { softmax_row(x + row * cols, y + row * cols, cols); });
}

void masked_softmax(const float* x, float* y, int rows, int cols) {
  for_rows(rows, [=](std::ptrdiff_t row) {
    const int kept = static_cast<int>(row % cols) + 1;
    softmax_row(x + row * cols, y + row * cols, kept);
    for_columns(cols - kept, [&](auto at) { at.store(y + row * cols + kept, Floats{}); });
  });
}

void swiglu(const float* x, const float* u, float* y, int rows, int cols) {
  map_elements(x, u, y, rows, cols, [](Floats gate, Floats up) { return gate * sigmoid(gate) * up; });
}

// (1 + tanh(z)) / 2 is sigmoid(2 z), and 1.5957... is 2 sqrt(2 / pi).
void gelu_residual(const float* x, const float* u, float* y, int rows, int cols) {
  map_elements(x, u, y, rows, cols, [](Floats in, Floats residual) {
    return in * sigmoid(1.59576912F * (in + 0.044715F * in * in * in)) + residual;
  });
}

void rope(const float* x, const float* u, const float* v, float* y, int rows, int cols) {
  const int half = cols / 2;
  for_rows(rows, [=](std::ptrdiff_t row) {
    for_columns(half, [&](auto at) {
      const Floats a = at.load(x + row * cols);
      const Floats b = at.load(x + row * cols + half);
      const Floats cosine = at.load(u + row * half);
      const Floats sine = at.load(v + row * half);
      at.store(y + row * cols, a * cosine - b * sine);
      at.store(y + row * cols + half, a * sine + b * cosine);
    });
  });
}

}  // extern "C"
