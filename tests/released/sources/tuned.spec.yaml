- kernel: twice
  source: twice.cpp
  flags: [-march=x86-64]
  launch:
    args:
      - {name: x, dtype: fp32, shape: [n]}
      - {name: y, dtype: fp32, shape: [n], access: out}
      - {name: n, dtype: i32}
      - {name: STEPS, kind: constexpr}
  tune: {space: {STEPS: [1, 4]}}
