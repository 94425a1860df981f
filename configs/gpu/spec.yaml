# The first variant that a target serves is its baseline.
- kernel: layernorm
  <<: &row
    source: rows.cu
    oracle: ../cpu/oracles.cpp
    tolerance: {atol: 5.0e-5, rtol: 5.0e-5}
    bytes: 2 * 4 * rows * cols
    params: {subgroups: 1, packing: 1}
  flops: 8 * rows * cols
  launch:
    <<: &by_rows {grid: ["cdiv(rows, packing)"], block: [32 * subgroups, packing]}
    args:
      - &x {name: x, dtype: fp32, shape: [rows, cols]}
      - &u {name: u, dtype: fp32, shape: [cols]}
      - &v {name: v, dtype: fp32, shape: [cols]}
      - &y {name: y, dtype: fp32, shape: [rows, cols], access: out}
      - &rows {name: rows, dtype: i32}
      - &cols {name: cols, dtype: i32}
      - &eps {name: eps, dtype: fp32, value: 1.0e-5}
      - &COLS {name: COLS, kind: constexpr, expr: cols}
      - &SUBGROUPS {name: SUBGROUPS, kind: constexpr, expr: subgroups}
      - &PACKING {name: PACKING, kind: constexpr, expr: packing}
  variants:
    <<: &shapes
      cuda: {}
      cuda_packed: {params: &packed {packing: 4}}
      cuda_wide: {params: &wide {subgroups: 4}}
      hip: {source: rows.hip}
      hip_packed: {source: rows.hip, params: *packed}
      hip_wide: {source: rows.hip, params: *wide}
      opencl: {source: rows.cl}
      opencl_packed: {source: rows.cl, params: *packed}
      opencl_wide: {source: rows.cl, params: *wide}
    triton:
      source: ../triton/kernels.py
      launch:
        <<: &by_row {grid: [rows], num_warps: "min(8, cdiv(next_pow2(cols), 256))"}
        args: [*x, *u, *v, *y, *rows, *cols, *eps, &BLOCK {name: BLOCK, kind: constexpr, expr: next_pow2(cols)}]

- kernel: rmsnorm
  <<: *row
  flops: 4 * rows * cols
  launch: {<<: *by_rows, args: [*x, *u, *y, *rows, *cols, *eps, *COLS, *SUBGROUPS, *PACKING]}
  variants:
    <<: *shapes
    triton: {source: ../triton/kernels.py, launch: {<<: *by_row, args: [*x, *u, *y, *rows, *cols, *eps, *BLOCK]}}

- kernel: softmax
  <<: *row
  flops: 5 * rows * cols
  launch: {<<: *by_rows, args: [*x, *y, *rows, *cols, *COLS, *SUBGROUPS, *PACKING]}
  variants:
    <<: *shapes
    triton: {source: ../triton/kernels.py, launch: {<<: *by_row, args: [*x, *y, *rows, *cols, *BLOCK]}}
