# The 24 row cases of cpu-native.yaml, with the kernels of torch.compile as a third variant. Needs ops/setup --full.
schema_version: 1
model: cpu-inductor
specs: [cpu/spec.yaml]
roles: [row]
params: {with_torch: true}
expected_pairs: 24
scenarios:
  17x65: {rows: 17, cols: 65}
  129x768: {rows: 129, cols: 768}
  257x1538: {rows: 257, cols: 1538}
  1024x4097: {rows: 1024, cols: 4097}
