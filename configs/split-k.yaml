# A matrix product with few outputs and a long sum, as one launch and as split-K, in CUDA, HIP, OpenCL and Triton.
# Name the host's device, as in
#   ksweep run configs/split-k.yaml --target sm_90
schema_version: 1
model: split-k
specs: [split_k/spec.yaml]
targets: [opencl]
expected_pairs: 2
scenarios:
  32x32x4096: {m: 32, n: 32, k: 4096}
  17x45x1001: {m: 17, n: 45, k: 1001}
