# An inventory picks kernels by role, and says with the param `with_torch` whether `inductor` takes part.
- &rmsnorm
  kernel: rmsnorm
  <<: &row
    role: row
    source: rows.cpp
    oracle: oracles.cpp
    tolerance: {atol: 5.0e-5, rtol: 5.0e-5}
    variants:
      whole: &whole {params: {LANES: 1}, flags: [-fno-tree-vectorize]}  # or the compiler would add lanes
      local: {params: {LANES: 8}}
      inductor: {language: torch, source: eager.py, params: {LANES: null}, when: with_torch}
  launch:
    args:
      - &x {name: x, dtype: fp32, shape: [rows, cols]}
      - &weight {name: u, dtype: fp32, shape: [cols]}
      - &y {name: y, dtype: fp32, shape: [rows, cols], access: out}
      - &rows {name: rows, dtype: i32}
      - &cols {name: cols, dtype: i32}
      - &eps {name: eps, dtype: fp32, value: 1.0e-5}
      - &lanes {name: LANES, kind: constexpr}

- &layernorm
  kernel: layernorm
  <<: *row
  launch:
    args: [*x, *weight, {name: v, dtype: fp32, shape: [cols]}, *y, *rows, *cols, *eps, *lanes]

- &masked_softmax
  kernel: masked_softmax
  <<: *row
  launch:
    args: [*x, *y, *rows, *cols, *lanes]

- <<: *masked_softmax
  kernel: softmax
  role: extra

- &swiglu
  kernel: swiglu
  <<: *row
  launch:
    args: [*x, {name: u, dtype: fp32, shape: [rows, cols]}, *y, *rows, *cols, *lanes]

- &gelu_residual
  <<: *swiglu
  kernel: gelu_residual

- &rope
  kernel: rope
  <<: *row
  params: {half: "cdiv(cols, 2)"}  # an odd row gets one column more
  launch:
    args:
      - {name: x, dtype: fp32, shape: [rows, 2 * half]}
      - {name: u, dtype: fp32, shape: [rows, half]}
      - {name: v, dtype: fp32, shape: [rows, half]}
      - {name: y, dtype: fp32, shape: [rows, 2 * half], access: out}
      - *rows
      - {name: cols, dtype: i32, expr: 2 * half}
      - *lanes

- &attention
  kernel: attention
  <<: *row
  role: attention
  source: attention.cpp
  params: {batch: 1, heads: 4, value_dim: dim, LANES: 8}
  scenarios:
    1x4x2x16x32x16x16: {kv_heads: 2, queries: 16, keys: 32, dim: 16}
    1x4x1x64x128x32x32: {kv_heads: 1, queries: 64, keys: 128, dim: 32}
  launch:
    args:
      - {name: q, dtype: fp32, shape: [batch, heads, queries, dim]}
      - {name: k, dtype: fp32, shape: [batch, kv_heads, keys, dim]}
      - {name: v, dtype: fp32, shape: [batch, kv_heads, keys, value_dim]}
      - {name: y, dtype: fp32, shape: [batch, heads, queries, value_dim], access: out}
      - {name: scores, dtype: fp32, shape: [batch, heads, queries, keys], access: scratch}
      - {name: batch, dtype: i32}
      - {name: heads, dtype: i32}
      - {name: kv_heads, dtype: i32}
      - {name: queries, dtype: i32}
      - {name: keys, dtype: i32}
      - {name: dim, dtype: i32}
      - {name: value_dim, dtype: i32}
      - *lanes
  variants:
    whole: *whole
    local: {}

# The same kernels with one compiler flag off and on, which must not change a bit. Contraction is off in both, because
# the compiler is free to fuse other operations once a loop is unrolled.
- kernel: attention@toggle
  <<:
    - &toggle
      role: toggle
      flags: [-fopenmp, -ffp-contract=off, -fno-tree-vectorize]
      same_bits: true
      variants:
        "off": {flags: [-fno-unroll-loops]}
        "on": {flags: [-funroll-loops]}
    - *attention
- {kernel: rmsnorm@whole, <<: [*toggle, *rmsnorm], params: {LANES: 1}}
- {kernel: rmsnorm@local, <<: [*toggle, *rmsnorm], params: {LANES: 8}}
- {kernel: layernorm@whole, <<: [*toggle, *layernorm], params: {LANES: 1}}
- {kernel: layernorm@local, <<: [*toggle, *layernorm], params: {LANES: 8}}
- {kernel: masked_softmax@whole, <<: [*toggle, *masked_softmax], params: {LANES: 1}}
- {kernel: masked_softmax@local, <<: [*toggle, *masked_softmax], params: {LANES: 8}}
- {kernel: swiglu@whole, <<: [*toggle, *swiglu], params: {LANES: 1}}
- {kernel: swiglu@local, <<: [*toggle, *swiglu], params: {LANES: 8}}
- {kernel: gelu_residual@whole, <<: [*toggle, *gelu_residual], params: {LANES: 1}}
- {kernel: gelu_residual@local, <<: [*toggle, *gelu_residual], params: {LANES: 8}}
- {kernel: rope@whole, <<: [*toggle, *rope], params: {LANES: 1, half: "cdiv(cols, 2)"}}
- {kernel: rope@local, <<: [*toggle, *rope], params: {LANES: 8, half: "cdiv(cols, 2)"}}
