- kernel: rmsnorm
  <<: &row
    source: kernels.py
    oracle: ../cpu/oracles.cpp
    tolerance: {atol: 5.0e-5, rtol: 5.0e-5}
    params: {BLOCK: next_pow2(cols)}
  launch:
    <<: &by_row {grid: [rows], num_warps: "min(8, cdiv(BLOCK, 256))"}
    args:
      - &x {name: x, dtype: fp32, shape: [rows, cols]}
      - &weight {name: u, dtype: fp32, shape: [cols]}
      - &y {name: y, dtype: fp32, shape: [rows, cols], access: out}
      - &rows {name: rows, dtype: i32}
      - &cols {name: cols, dtype: i32}
      - &eps {name: eps, dtype: fp32, value: 1.0e-5}
      - &block {name: BLOCK, kind: constexpr}

- kernel: layernorm
  <<: *row
  launch:
    <<: *by_row
    args: [*x, *weight, {name: v, dtype: fp32, shape: [cols]}, *y, *rows, *cols, *eps, *block]

- &softmax
  kernel: softmax
  <<: *row
  launch:
    <<: *by_row
    args: [*x, *y, *rows, *cols, *block]

- {<<: *softmax, kernel: masked_softmax}

- &swiglu
  kernel: swiglu
  <<: *row
  launch:
    <<: *by_row
    args: [*x, {name: u, dtype: fp32, shape: [rows, cols]}, *y, *rows, *cols, *block]

- {<<: *swiglu, kernel: gelu_residual}

- kernel: rope
  <<: *row
  params: {half: "cdiv(cols, 2)", BLOCK: next_pow2(half)}
  launch:
    <<: *by_row
    args:
      - {name: x, dtype: fp32, shape: [rows, 2 * half]}
      - {name: u, dtype: fp32, shape: [rows, half]}
      - {name: v, dtype: fp32, shape: [rows, half]}
      - {name: y, dtype: fp32, shape: [rows, 2 * half], access: out}
      - *rows
      - {name: cols, dtype: i32, expr: 2 * half}
      - *block

- kernel: attention
  <<: *row
  params: {batch: 1, heads: 4, value_dim: dim, BLOCK: next_pow2(keys), BLOCK_DIM: "next_pow2(max(dim, value_dim))"}
  scenarios:
    1x4x2x16x32x16x16: {kv_heads: 2, queries: 16, keys: 32, dim: 16}
    1x4x1x64x128x32x32: {kv_heads: 1, queries: 64, keys: 128, dim: 32}
  launch:
    grid: [batch * heads * queries]
    args:
      - {name: q, dtype: fp32, shape: [batch, heads, queries, dim]}
      - {name: k, dtype: fp32, shape: [batch, kv_heads, keys, dim]}
      - {name: v, dtype: fp32, shape: [batch, kv_heads, keys, value_dim]}
      - {name: y, dtype: fp32, shape: [batch, heads, queries, value_dim], access: out}
      - {name: scores, dtype: fp32, shape: [keys], access: scratch}
      - {name: batch, dtype: i32}
      - {name: heads, dtype: i32}
      - {name: kv_heads, dtype: i32}
      - {name: queries, dtype: i32}
      - {name: keys, dtype: i32}
      - {name: dim, dtype: i32}
      - {name: value_dim, dtype: i32}
      - *block
      - {name: BLOCK_DIM, kind: constexpr}
