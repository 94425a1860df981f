- kernel: twice
  oracle: oracle.py
  source: twice.py
  launch:
    args:
      - {name: x, dtype: fp32, shape: [n]}
      - {name: y, dtype: fp32, shape: [n], access: out}
      - {name: n, dtype: i32}
    grid: [1]
