#define KERNEL kernel void
#define FUNCTION
#define GLOBAL global
#define ROW ((int)get_global_id(1))
#define COLUMN ((int)get_global_id(0))
#define SLICE ((int)get_global_id(2))

#include "product.h"
