// Causal grouped-query attention. `scores` is scratch, with a row of keys for each query.
#include "lanes.h"

extern "C" void attention(const float* q, const float* k, const float* v, float* y, float* scores, int batch, int heads,
                          int kv_heads, int queries, int keys, int dim, int value_dim) {
  const float scale = 1 / __builtin_sqrtf(static_cast<float>(dim));
  for_rows(batch * heads * queries, [=](std::ptrdiff_t row) {
    const std::ptrdiff_t first_key = row / queries / (heads / kv_heads) * keys;
    const int seen = static_cast<int>(row % queries) + keys - queries + 1;
    float* weights = scores + row * keys;
    for (int key = 0; key < seen; ++key) {
      Floats products{};
      for_columns(dim, [&](auto at) { products += at.load(q + row * dim) * at.load(k + (first_key + key) * dim); });
      weights[key] = sum_of(products) * scale;
    }
    softmax_row(weights, weights, seen);
    for_columns(value_dim, [&](auto at) {
      Floats sums{};
      for (int key = 0; key < seen; ++key) sums += weights[key] * at.load(v + (first_key + key) * value_dim);
      at.store(y + row * value_dim, sums);
    });
  });
}
