- kernel: twice@numpy
  oracle: oracle.py
  source: twice.py
  launch:
    args:
      - {name: x, dtype: fp32, shape: [n]}
      - {name: y, dtype: fp32, shape: [n], access: out}
      - {name: n, dtype: i32}
    grid: [1]
# A worker without a C++ compiler leaves this one undone.
- kernel: twice@cpp
  oracle: {source: twice.cpp, entry: oracle, flags: [-DSTEPS=1]}
  source: twice.py
  launch:
    args:
      - {name: x, dtype: fp32, shape: [n]}
      - {name: y, dtype: fp32, shape: [n], access: out}
      - {name: n, dtype: i32}
    grid: [1]
