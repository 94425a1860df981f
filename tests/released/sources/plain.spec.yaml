- kernel: twice
  oracle: oracle.py
  source: twice.cpp
  flags: [-march=x86-64]
  launch:
    args:
      - {name: x, dtype: fp32, shape: [n]}
      - {name: y, dtype: fp32, shape: [n], access: out}
      - {name: n, dtype: i32}
      - {name: STEPS, kind: constexpr}
  variants:
    long: {}
    short: {params: {STEPS: 1}}
