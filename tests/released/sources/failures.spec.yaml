- kernel: twice
  oracle: {source: twice.cpp, entry: oracle}
  tolerance: {atol: 100}
  source: twice.cpp
  flags: [-march=x86-64]
  launch:
    args:
      - {name: x, dtype: fp32, shape: [n]}
      - {name: y, dtype: fp32, shape: [n], access: out}
      - {name: n, dtype: i32}
      - {name: STEPS, kind: constexpr}
  variants:
    right: {}
    wrong: {entry: all_but_one}
    absent: {entry: absent}
