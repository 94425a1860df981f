"""c = a @ b in Triton. Each program computes one tile of c, over all of k or over one slice of it."""

import triton
import triton.language as tl


@triton.jit
def tile(m: int, n: int, TILE: tl.constexpr) -> tl.tensor:
    """The offsets of this program's elements in a matrix [m, n], and which of them lie inside it."""
    rows = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :]
    return rows * n + columns, (rows < m) & (columns < n)


@triton.jit
def slice_product(
    a: tl.tensor, b: tl.tensor, m: int, n: int, k: int, TILE: tl.constexpr, SPLITS: tl.constexpr
) -> tl.tensor:
    DEPTH: tl.constexpr = 64
    rows = tl.program_id(1) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(0) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros([TILE, TILE], tl.float32)
    for start in range(tl.program_id(2) * DEPTH, k, SPLITS * DEPTH):
        terms = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * k + terms[None, :], (rows < m) & (terms[None, :] < k), 0.0)
        right = tl.load(b + terms[:, None] * n + columns, (terms[:, None] < k) & (columns < n), 0.0)
        total = tl.dot(left, right, total, input_precision="ieee")
    return total


@triton.jit
def product(a: tl.tensor, b: tl.tensor, c: tl.tensor, m: int, n: int, k: int, TILE: tl.constexpr) -> None:
    offsets, inside = tile(m, n, TILE)
    tl.store(c + offsets, slice_product(a, b, m, n, k, TILE, 1), inside)


@triton.jit
def partial_products(
    a: tl.tensor, b: tl.tensor, parts: tl.tensor, m: int, n: int, k: int, TILE: tl.constexpr, SPLITS: tl.constexpr
) -> None:
    offsets, inside = tile(m, n, TILE)
    tl.store(parts + tl.program_id(2) * m * n + offsets, slice_product(a, b, m, n, k, TILE, SPLITS), inside)


@triton.jit
def add_parts(parts: tl.tensor, c: tl.tensor, m: int, n: int, TILE: tl.constexpr, SPLITS: tl.constexpr) -> None:
    offsets, inside = tile(m, n, TILE)
    total = tl.zeros([TILE, TILE], tl.float32)
    for split in range(SPLITS):
        total += tl.load(parts + split * m * n + offsets, inside, 0.0)
    tl.store(c + offsets, total, inside)


@triton.jit
def add_products(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, m: int, n: int, k: int, TILE: tl.constexpr, SPLITS: tl.constexpr
) -> None:
    offsets, inside = tile(m, n, TILE)
    tl.atomic_add(c + offsets, slice_product(a, b, m, n, k, TILE, SPLITS), inside)
