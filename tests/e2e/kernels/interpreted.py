"""Kernels for the interpreter. `right` and the faulty ones are meant to double `x`."""

import triton
import triton.language as tl
from triton.language.extra import libdevice

THREE = tl.constexpr(3)


@triton.jit
def _places():
    return tl.program_id(0) * 64 + tl.arange(0, 64)


@triton.jit
def right(x, y, n):
    at = _places()
    tl.store(y + at, 2 * tl.load(x + at, at < n), at < n)


@triton.jit
def writes_past_the_end(x, y, n):
    at = _places()
    tl.store(y + at, 2 * tl.load(x + at, at < n), at <= n)


@triton.jit
def writes_before_the_start(x, y, n):
    right(x, y, n)
    tl.store(y - 1, 0.0)


@triton.jit
def reads_far_away(x, y, n):
    right(x + 100_000_000, y, n)


@triton.jit
def reads_a_guard(x, y, n):
    at = _places()
    value = tl.load(x + at)
    tl.store(y + at, 2 * value + 0 * tl.sum(value), at < n)


@triton.jit
def leaves_one_out(x, y, n):
    right(x, y, n - 1)


@triton.jit
def changes_its_input(x, y, n):
    right(x, y, n)
    tl.store(x, 0.0)


@triton.jit
def slightly_off(x, y, n):
    at = _places()
    tl.store(y + at, 2.001 * tl.load(x + at, at < n), at < n)


@triton.jit
def never_ends(x, y, n):
    while n > 0:
        n += 0


@triton.jit
def branches_on_a_block(x, y, n):
    if _places() < n:
        right(x, y, n)


@triton.jit
def needs_a_gpu(x, y, n):
    tl.inline_asm_elementwise("mov.u32 $0, %smid;", "=r", [], tl.int32, is_pure=True, pack=1)


@triton.jit
def convert(x, y, n):
    at = tl.program_id(0) * 4096 + tl.arange(0, 4096)
    tl.store(y + at, tl.load(x + at, at < n), at < n)


@triton.jit
def meanings(y):
    """Each of these is 1 in a compiled kernel. Python, NumPy or Triton's own interpreter would say otherwise."""
    at = tl.arange(0, 4)
    half = tl.full([4], 1.5, tl.bfloat16)
    tl.store(y, tl.sum(((at > 0) and (at < 2)).to(tl.int32)))
    tl.store(y + 1, tl.sum((not at > 0).to(tl.int32)))
    for i in range(-3, -2):
        tl.store(y + 2, -(i // 2).to(tl.int64))
    tl.store(y + 3, tl.maximum(tl.full([], float("nan"), tl.float32), 1.0))
    tl.store(y + 4, tl.sum(half * half + half) == 15)
    tl.store(y + 5, tl.sum((-half < half).to(tl.int32)) // 4)
    tl.store(y + 6, tl.sum(min(at, 1)) - 2)
    tl.store(y + 7, tl.sum((THREE * at)[:, None]) // 18 * (7 % THREE))
    tl.store(y + 8, tl.sum(libdevice.round(at + 0.5)) == 10)
    tl.store(y + 9, tl.sum(tl.histogram(at, 2)) - 1)
    tl.store(y + 10, tl.full([], 1.0 + 3 / 512, tl.float32).to(tl.bfloat16) > 1)
    low, high = 0, 1
    tl.store(y + 11, (high - low).to(tl.int8))
