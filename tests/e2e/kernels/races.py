"""Each kernel adds up `x` in four programs, into `y[0]`, which starts at zero."""

import triton
import triton.language as tl


@triton.jit
def part(x, n):
    at = tl.program_id(0) * 32 + tl.arange(0, 32)
    return tl.sum(tl.load(x + at, at < n, 0.0))


@triton.jit
def atomic(x, y, parts, lock, n):
    tl.atomic_add(y, part(x, n))


@triton.jit
def locked(x, y, parts, lock, n):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(y, tl.load(y) + part(x, n))
    tl.atomic_xchg(lock, 0)


@triton.jit
def last_one_adds(x, y, parts, lock, n):
    tl.store(parts + tl.program_id(0), part(x, n))
    if tl.atomic_add(lock, 1) == 3:
        tl.store(y, tl.sum(tl.load(parts + tl.arange(0, 4))))


@triton.jit
def in_turn(x, y, parts, lock, n):
    while tl.load(lock, volatile=True) != tl.program_id(0):
        pass
    tl.store(y, tl.load(y) + part(x, n))
    tl.atomic_add(lock, 1)


@triton.jit
def masks_again(x, y, parts, lock, n):
    at = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.atomic_add(y, tl.sum(tl.where(at < n, tl.load(x + at, at < n), 0.0)))


@triton.jit
def plain(x, y, parts, lock, n):
    tl.store(y, tl.load(y) + part(x, n))


@triton.jit
def first_one_zeroes(x, y, parts, lock, n):
    if tl.program_id(0) == 0:
        tl.store(y, 0.0)
    tl.atomic_add(y, part(x, n))


@triton.jit
def does_not_wait(x, y, parts, lock, n):
    tl.store(parts + tl.program_id(0), part(x, n))
    if tl.program_id(0) == 3:
        tl.store(y, tl.sum(tl.load(parts + tl.arange(0, 4))))


@triton.jit
def unlocks_early(x, y, parts, lock, n):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.atomic_xchg(lock, 0)
    tl.store(y, tl.load(y) + part(x, n))


@triton.jit
def relaxed_count(x, y, parts, lock, n):
    tl.store(parts + tl.program_id(0), part(x, n))
    if tl.atomic_add(lock, 1, sem="relaxed") == 3:
        tl.store(y, tl.sum(tl.load(parts + tl.arange(0, 4))))


@triton.jit
def no_other(x, y, parts, lock, n):
    at = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.atomic_add(y, tl.sum(tl.load(x + at, at < n)))


@triton.jit
def no_mask(x, y, parts, lock, n):
    at = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.atomic_add(y, tl.sum(tl.where(at < n, tl.load(x + at), 0.0)))
