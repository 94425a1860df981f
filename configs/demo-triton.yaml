# Every Triton kernel, for one AMD and one NVIDIA GPU. The two scenarios specialize alike, so they share their compiles.
schema_version: 1
model: demo-triton
specs: [triton/spec.yaml]
targets: [gfx950, sm_90]
until: compile
scenarios:
  prefill: {rows: 1024, cols: 768}
  decode: {rows: 16, cols: 768}
