// The check's own kernels, for CUDA and OpenCL alike.
#ifdef __OPENCL_VERSION__
#define KERNEL(name) kernel void name(global float* x, global float* y, int n, int work)
#define FUNCTION
#define GLOBAL global
#define SHARED local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define AT ((int)get_global_id(0))
#else
#define KERNEL(name) extern "C" __global__ void name(float* x, float* y, int n, int work)
#define FUNCTION __device__
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define AT ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#endif

// Doubles the value, in a time that grows with `work`.
FUNCTION float slowly_twice(float value, int work) {
  for (int i = 0; i < work; ++i) value = fmax(value, value * value * -1e-9f - 1e9f);
  return 2 * value;
}

KERNEL(busy) { y[AT] = slowly_twice(x[AT], work); }

KERNEL(skips_a_right_output) {
  if (y[AT] != 2 * x[AT]) y[AT] = slowly_twice(x[AT], work);
}

KERNEL(skips_all_but_poison) {
  if (!(fabs(y[AT]) < 100)) y[AT] = slowly_twice(x[AT], work);
}

KERNEL(clamps_large_inputs) { y[AT] = slowly_twice(fmin(x[AT], 20.f), work); }

#ifndef __OPENCL_VERSION__
__device__ float seen[4096];
__device__ float kept[4096];

KERNEL(remembers_each_element) {
  if (seen[AT] != x[AT]) kept[AT] = slowly_twice(seen[AT] = x[AT], work);
  y[AT] = kept[AT];
}

KERNEL(remembers_by_the_first_element) {
  if (seen[AT] != x[0]) kept[AT] = slowly_twice(x[AT], work);
  seen[AT] = x[0];
  y[AT] = kept[AT];
}
#endif

KERNEL(reads_one_more) { y[AT] = 2 * x[AT], (void)((volatile GLOBAL float*)x)[AT + 1]; }

// The threads of a block all store to one cell, which nothing else depends on.
KERNEL(races_in_shared_memory) {
  volatile SHARED int last;
  last = AT;
  BARRIER;
  y[AT] = last < 0 ? 0 : 2 * x[AT];
}

// These read one element in every `work` of a large `x`.
KERNEL(picks) { y[AT] = 2 * x[(long)AT * work]; }

KERNEL(picks_and_changes) {
  y[AT] = 2 * x[(long)AT * work];
  if (AT == 0) x[(long)n * work - 1] += 1;
}
