- kernel: matmul
  source: matmul.c
  oracle: oracles.cpp
  flops: 2 * n ** 3
  params: {ROWS: 2, COLS: 16, DEPTH: 48, UNROLL: 1}
  launch:
    args:
      - {name: a, dtype: fp32, shape: [n, n]}
      - {name: b, dtype: fp32, shape: [n, n]}
      - {name: c, dtype: fp32, shape: [n, n], access: out}
      - {name: n, dtype: i32}
      - {name: ROWS, kind: constexpr}
      - {name: COLS, kind: constexpr}
      - {name: DEPTH, kind: constexpr}
      - {name: UNROLL, kind: constexpr}
  tune:
    space: {ROWS: [1, 2, 3, 4, 6, 8], COLS: [8, 16, 24, 32, 48], DEPTH: [24, 48, 96, 192], UNROLL: [1, 4]}
    where: [n % ROWS == 0, n % COLS == 0, n % DEPTH == 0]
    score: 1 / ROWS + 8 / COLS + 16 / DEPTH  # loads and stores for each vector that is multiplied
