# Does -funroll-loops pay, and does it leave every bit alone? On a host with fewer cores, lower the threads.
schema_version: 1
model: cpu-toggle
specs: [cpu/spec.yaml]
roles: [toggle]
timing: {threads: 8}
expected_pairs: 110
scenarios:
  3x63: {rows: 3, cols: 63}
  17x65: {rows: 17, cols: 65}
  64x256: {rows: 64, cols: 256}
  129x769: {rows: 129, cols: 769}
  257x1538: {rows: 257, cols: 1538}
  1024x4097: {rows: 1024, cols: 4097}
  17x16384: {rows: 17, cols: 16384}
  137x1023: {rows: 137, cols: 1023}
  513x2051: {rows: 513, cols: 2051}
