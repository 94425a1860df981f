// For CUDA and HIP.
#define KERNEL extern "C" __global__ void
#define FUNCTION __device__
#define GLOBAL
#define ROW ((int)(blockIdx.y * TILE + threadIdx.y))
#define COLUMN ((int)(blockIdx.x * TILE + threadIdx.x))
#define SLICE ((int)blockIdx.z)

#include "product.h"
