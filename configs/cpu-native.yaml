# Six row operations in four sizes, and attention in two: one lane to a row against eight.
schema_version: 1
model: cpu-native
specs: [cpu/spec.yaml]
roles: [row, attention]
params: {with_torch: false}
expected_pairs: 26
scenarios:
  17x65: {rows: 17, cols: 65}
  129x768: {rows: 129, cols: 768}
  257x1538: {rows: 257, cols: 1538}
  1024x4097: {rows: 1024, cols: 4097}
