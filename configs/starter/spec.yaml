# How each kernel is launched and checked, and which variants of it race.
- kernel: row_norms
  source: kernel.cpp
  oracle: oracle.cpp
  launch:
    args:
      - {name: x, dtype: fp32, shape: [rows, cols]}
      - {name: y, dtype: fp32, shape: [rows], access: out}
      - {name: rows, dtype: i32}
      - {name: cols, dtype: i32}
      - {name: LANES, kind: constexpr}  # a macro
  variants:  # the first is the baseline
    plain: {params: {LANES: 1}}
    lanes: {params: {LANES: 8}}
