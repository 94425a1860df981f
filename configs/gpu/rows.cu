#define SHUFFLE(value, mask) __shfl_xor_sync(0xffffffff, value, mask)
#include "shuffling.h"
