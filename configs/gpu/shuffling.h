// rows.h for CUDA and HIP, given SHUFFLE(value, mask), which exchanges within 32 lanes.
#define KERNEL extern "C" __global__ void __launch_bounds__(32 * SUBGROUPS * PACKING)
#define GLOBAL
#define SHARED __shared__
#define LANE ((int)threadIdx.x)
#define PLACE ((int)threadIdx.y)
#define ROW ((int)blockIdx.x * PACKING + PLACE)
#define EXP expf
#define MAX fmaxf
#define RSQRT rsqrtf

// Within each subgroup, then over the row's subgroups.
#define REDUCE(combine, value)                                                                     \
  for (int mask = 16; mask > 0; mask /= 2) (value) = combine(value, SHUFFLE(value, mask));         \
  if (SUBGROUPS > 1) {                                                                             \
    __syncthreads();                                                                               \
    if (LANE % 32 == 0) exchange[PLACE * SUBGROUPS + LANE / 32] = value;                           \
    __syncthreads();                                                                               \
    (value) = exchange[PLACE * SUBGROUPS];                                                         \
    for (int i = 1; i < SUBGROUPS; ++i) (value) = combine(value, exchange[PLACE * SUBGROUPS + i]); \
  }
#define EXCHANGED SUBGROUPS

#include "rows.h"
