# The first variant that a target serves is its baseline.
- kernel: product
  oracle: oracle.py
  flops: 2 * m * n * k
  params: {SPLITS: 8, TILE: 16}
  launch:
    grid: ["cdiv(n, TILE)", "cdiv(m, TILE)"]
    block: [TILE, TILE]
    args:
      - {name: a, dtype: fp32, shape: [m, k]}
      - {name: b, dtype: fp32, shape: [k, n]}
      - {name: c, dtype: fp32, shape: [m, n], access: out}
      - {name: m, dtype: i32}
      - {name: n, dtype: i32}
      - {name: k, dtype: i32}
      - {name: TILE, kind: constexpr}
  # Each slice of k gets a matrix of its own in `parts`, and a second launch adds those up.
  x-split-k: &split_k
    - entry: partial_products
      grid: &by_slice ["cdiv(n, TILE)", "cdiv(m, TILE)", SPLITS]
      args: [a, b, {name: parts, dtype: fp32, shape: [SPLITS, m, n]}, m, n, k, TILE, &splits {name: SPLITS, kind: constexpr}]
    - entry: add_parts
      args: [parts, c, m, n, TILE, SPLITS]
  variants:
    cuda: {source: product.cu}
    cuda_split_k: {source: product.cu, steps: *split_k}
    hip: {source: product.cu, language: hip}
    hip_split_k: {source: product.cu, language: hip, steps: *split_k}
    opencl: {source: product.cl}
    opencl_split_k: {source: product.cl, steps: *split_k}
    triton: {source: product.py}
    triton_split_k: {source: product.py, steps: *split_k}
    # All slices add to `c`, which must be zeroed first. The order of the additions varies.
    triton_atomic:
      source: product.py
      deterministic: false
      steps:
        - {fill: c, value: 0}
        - {entry: add_products, grid: *by_slice, args: [a, b, c, m, n, k, TILE, *splits]}
