# The same operations in Triton, compiled for two generations each of AMD's and NVIDIA's GPUs.
schema_version: 1
model: triton
specs: [triton/spec.yaml]
targets: [gfx942, gfx950, sm_80, sm_90]
until: compile
expected_pairs: 30
scenarios:
  17x65: {rows: 17, cols: 65}
  129x768: {rows: 129, cols: 768}
  257x1538: {rows: 257, cols: 1538}
  1024x4097: {rows: 1024, cols: 4097}
