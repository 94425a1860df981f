import triton
import triton.language as tl


@triton.jit
def twice(x, y, n):
    at = tl.arange(0, 128)
    tl.store(y + at, 2 * tl.load(x + at, at < n), at < n)
