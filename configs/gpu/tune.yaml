# Each target serves one of the variants, and the points derive from that.
- kernel: layernorm
  <<: &row
    source: rows.cu
    variants: {cuda: {}, hip: {source: rows.hip}, opencl: {source: rows.cl}}
    oracle: ../cpu/oracles.cpp
    tolerance: {atol: 5.0e-5, rtol: 5.0e-5}
    params: {reductions: 2}
    tune:
      space: {subgroups: "range(1, 33)", packing: "range(1, 9)"}
      where: [subgroups == 1 or packing == 1]
      score: score
  launch:
    <<: &by_rows {grid: ["cdiv(rows, packing)"], block: [width, packing]}
    args:
      - &x {name: x, dtype: fp32, shape: [rows, cols]}
      - &u {name: u, dtype: fp32, shape: [cols]}
      - {name: v, dtype: fp32, shape: [cols]}
      - &y {name: y, dtype: fp32, shape: [rows, cols], access: out}
      - &rows {name: rows, dtype: i32}
      - &cols {name: cols, dtype: i32}
      - &eps {name: eps, dtype: fp32, value: 1.0e-5}
      - &COLS {name: COLS, kind: constexpr, expr: cols}
      - &SUBGROUPS {name: SUBGROUPS, kind: constexpr, expr: subgroups}
      - &PACKING {name: PACKING, kind: constexpr, expr: packing}

- kernel: rmsnorm
  <<: *row
  params: {reductions: 1}
  launch: {<<: *by_rows, args: [*x, *u, *y, *rows, *cols, *eps, *COLS, *SUBGROUPS, *PACKING]}

- kernel: softmax
  <<: *row
  launch: {<<: *by_rows, args: [*x, *y, *rows, *cols, *COLS, *SUBGROUPS, *PACKING]}
