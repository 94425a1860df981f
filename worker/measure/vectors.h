#pragma once

// Compiles a function for each width of vector, and picks one when the program starts. All give the same bits.
#ifdef __x86_64__
#define KSWEEP_WIDE_VECTORS __attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#else
#define KSWEEP_WIDE_VECTORS
#endif
