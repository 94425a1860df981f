// Kernels that should double `x`, for CUDA, HIP and OpenCL alike. device_faults.yaml has the status that each must get.
#ifdef __OPENCL_VERSION__
#define KERNEL(name) kernel void name(global float* x, global float* y, int n)
#define AT ((int)get_global_id(0))
#define VOLATILE volatile global
#else
#define KERNEL(name) extern "C" __global__ void name(float* x, float* y, int n)
#define AT ((int)(blockIdx.x * blockDim.x + threadIdx.x))
#define VOLATILE volatile
#endif

KERNEL(right) {
  if (AT < n) y[AT] = 2 * x[AT];
}

KERNEL(right_too) {
  if (AT < n) y[n - 1 - AT] = x[n - 1 - AT] + x[n - 1 - AT];
}

KERNEL(writes_past_the_end) {
  if (AT <= n) y[AT] = AT < n ? 2 * x[AT] : 0;
}

KERNEL(writes_far_away) { y[AT + ((long)n << 32)] = 0; }

KERNEL(reads_a_guard) {
  if (AT < n) y[AT] = 2 * x[AT] + 0 * x[AT + 1];
}

KERNEL(leaves_one_out) {
  if (AT < n - 1) y[AT] = 2 * x[AT];
}

KERNEL(slightly_off) {
  if (AT < n) y[AT] = 2.001f * x[AT];
}

KERNEL(changes_its_input) {
  if (AT < n) y[AT] = x[AT] *= 2;
}

#if defined(__NVCC__) || defined(__CUDACC_RTC__)
KERNEL(hits_a_trap) { __trap(); }
#elif !defined(__OPENCL_VERSION__)
KERNEL(hits_a_trap) { __builtin_trap(); }
#endif

KERNEL(never_ends) {
  while (*(VOLATILE float*)x < 1e30f) *(VOLATILE float*)y = 0;
}
