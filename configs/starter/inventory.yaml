# A model: its kernels, and the sizes that they are launched with.
schema_version: 1
model: starter
specs: [spec.yaml]
params: {cols: 1024}
scenarios:
  decode: {rows: 1}
  prefill: {rows: 64}
