"""`busy` of kernels.h, in Triton."""

import triton
import triton.language as tl


@triton.jit
def busy(x, y, n, work):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    value = tl.load(x + at)
    for _ in range(work):
        value = tl.maximum(value, value * value * -1e-9 - 1e9)
    tl.store(y + at, 2 * value)
