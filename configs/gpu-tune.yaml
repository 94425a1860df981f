# The launch shapes of gpu-rows.yaml's kernels, ranked by the cost model of LuisaCompute's GPU replay audit, as in
#   ksweep run configs/gpu-tune.yaml --target sm_90
schema_version: 1
model: gpu-tune
specs: [gpu/tune.yaml]
targets: [opencl]
expected_pairs: 12
params:
  width: 32 * subgroups
  threads: width * packing
  slots: 4 * (cols // (4 * width)) + min(4, cols % (4 * width))
  rounds: slots * (2 * reductions + 1)
  storage: slots * reductions
  score: rounds + 2 * reductions * subgroups + 16 / packing
  waves: cdiv(rows, 64)
  kernel_score: score * waves
scenarios:
  37x769: {rows: 37, cols: 769}
  1024x1024: {rows: 1024, cols: 1024}
  16384x257: {rows: 16384, cols: 257}
  4096x1024: {rows: 4096, cols: 1024}
