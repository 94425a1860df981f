# Three row operations in CUDA, HIP, OpenCL and Triton, in three launch shapes. Name the host's device, as in
#   ksweep run configs/gpu-rows.yaml --target sm_90
schema_version: 1
model: gpu-rows
specs: [gpu/spec.yaml]
targets: [opencl]
expected_pairs: 12
scenarios:
  37x769: {rows: 37, cols: 769}
  1024x1024: {rows: 1024, cols: 1024}
  16384x257: {rows: 16384, cols: 257}
  4096x1024: {rows: 4096, cols: 1024}
