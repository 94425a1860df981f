#include <hip/hip_runtime.h>
#define SHUFFLE(value, mask) __shfl_xor(value, mask, 32)
#include "shuffling.h"
