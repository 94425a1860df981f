// The definitions of the operations, in FP64 and without regard for speed. They share no code with the kernels.
#include <cmath>
#include <cstddef>

namespace {

using Index = std::ptrdiff_t;

void normalize(const double* x, double centre, const double* u, double* y, int cols, double eps) {
  double squares = 0;
  for (int c = 0; c < cols; ++c) squares += (x[c] - centre) * (x[c] - centre);
  const double spread = std::sqrt(squares / cols + eps);
  for (int c = 0; c < cols; ++c) y[c] = (x[c] - centre) / spread * u[c];
}

// Over the first `kept` columns; the others are 0.
void softmax_of(const double* x, double* y, Index kept, int cols) {
  double peak = -HUGE_VAL;
  for (Index c = 0; c < kept; ++c) peak = std::fmax(peak, x[c]);
  double sum = 0;
  for (Index c = 0; c < cols; ++c) sum += y[c] = c < kept ? std::exp(x[c] - peak) : 0;
  for (Index c = 0; c < kept; ++c) y[c] /= sum;
}

}  // namespace

extern "C" {

void rmsnorm(const double* x, const double* u, double* y, int rows, int cols, double eps) {
  for (Index r = 0; r < rows; ++r) normalize(x + r * cols, 0, u, y + r * cols, cols, eps);
}

void layernorm(const double* x, const double* u, const double* v, double* y, int rows, int cols, double eps) {
  for (Index r = 0; r < rows; ++r) {
    double sum = 0;
    for (int c = 0; c < cols; ++c) sum += x[r * cols + c];
    normalize(x + r * cols, sum / cols, u, y + r * cols, cols, eps);
    for (int c = 0; c < cols; ++c) y[r * cols + c] += v[c];
  }
}

void softmax(const double* x, double* y, int rows, int cols) {
  for (Index r = 0; r < rows; ++r) softmax_of(x + r * cols, y + r * cols, cols, cols);
}

void masked_softmax(const double* x, double* y, int rows, int cols) {
  for (Index r = 0; r < rows; ++r) softmax_of(x + r * cols, y + r * cols, r % cols + 1, cols);
}

void swiglu(const double* x, const double* u, double* y, int rows, int cols) {
  for (Index i = 0; i < Index{rows} * cols; ++i) y[i] = x[i] / (1 + std::exp(-x[i])) * u[i];
}

void gelu_residual(const double* x, const double* u, double* y, int rows, int cols) {
  for (Index i = 0; i < Index{rows} * cols; ++i) {
    y[i] = x[i] / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x[i] + 0.044715 * x[i] * x[i] * x[i]))) + u[i];
  }
}

void rope(const double* x, const double* u, const double* v, double* y, int rows, int cols) {
  const int half = cols / 2;
  for (Index r = 0; r < rows; ++r) {
    for (int c = 0; c < half; ++c) {
      const Index a = r * cols + c;
      const Index b = a + half;
      y[a] = x[a] * u[r * half + c] - x[b] * v[r * half + c];
      y[b] = x[a] * v[r * half + c] + x[b] * u[r * half + c];
    }
  }
}

void attention(const double* q, const double* k, const double* v, double* y, double* scores, int batch, int heads,
               int kv_heads, int queries, int keys, int dim, int value_dim) {
  for (Index head = 0; head < Index{batch} * heads; ++head) {
    const Index kv_head = head / heads * kv_heads + head % heads / (heads / kv_heads);
    for (Index query = 0; query < queries; ++query) {
      const Index row = head * queries + query;
      for (Index key = 0; key < keys; ++key) {
        double product = 0;
        for (int d = 0; d < dim; ++d) product += q[row * dim + d] * k[(kv_head * keys + key) * dim + d];
        scores[key] = product / std::sqrt(dim);
      }
      softmax_of(scores, scores, query + keys - queries + 1, keys);
      for (int d = 0; d < value_dim; ++d) {
        double sum = 0;
        for (Index key = 0; key < keys; ++key) sum += scores[key] * v[(kv_head * keys + key) * value_dim + d];
        y[row * value_dim + d] = sum;
      }
    }
  }
}

}  // extern "C"

extern "C" void matmul(const double* a, const double* b, double* c, int n) {
  for (Index row = 0; row < n; ++row) {
    for (int col = 0; col < n; ++col) c[row * n + col] = 0;
    for (Index k = 0; k < n; ++k) {
      for (int col = 0; col < n; ++col) c[row * n + col] += a[row * n + k] * b[k * n + col];
    }
  }
}
