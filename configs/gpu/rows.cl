// OpenCL 1.2 has no subgroups, so each one's first thread combines its values in local memory.
#define KERNEL kernel void
#define GLOBAL global
#define SHARED local
#define LANE ((int)get_local_id(0))
#define PLACE ((int)get_local_id(1))
#define ROW ((int)get_group_id(0) * PACKING + PLACE)
#define EXP exp
#define MAX fmax
#define RSQRT rsqrt

#define REDUCE(combine, value)                                                                   \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
  exchange[PLACE * WIDTH + LANE] = value;                                                        \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
  if (LANE % 32 == 0) {                                                                          \
    for (int i = 1; i < 32; ++i) value = combine(value, exchange[PLACE * WIDTH + LANE + i]);     \
    exchange[PLACE * WIDTH + LANE] = value;                                                      \
  }                                                                                              \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                  \
  value = exchange[PLACE * WIDTH];                                                               \
  for (int i = 1; i < SUBGROUPS; ++i) value = combine(value, exchange[PLACE * WIDTH + 32 * i]);
#define EXCHANGED WIDTH

#include "rows.h"
