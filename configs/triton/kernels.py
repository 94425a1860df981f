"""The operations of ../cpu/oracles.cpp, with the same arguments. A program works on one row, which BLOCK must hold."""

import triton
import triton.language as tl
from triton.language import constexpr, tensor


@triton.jit
def _row(cols: tensor, BLOCK: constexpr) -> tuple[tensor, tensor, tensor]:
    """This program's columns, their offsets in a matrix, and which of them exist."""
    columns = tl.arange(0, BLOCK)
    return columns, tl.program_id(0).to(tl.int64) * cols + columns, columns < cols


@triton.jit
def _softmax(scores: tensor) -> tensor:
    weights = tl.exp(scores - tl.max(scores, 0))
    return weights / tl.sum(weights, 0)


@triton.jit
def rmsnorm(x: tensor, u: tensor, y: tensor, rows: tensor, cols: tensor, eps: tensor, BLOCK: constexpr) -> None:
    columns, at, inside = _row(cols, BLOCK)
    row = tl.load(x + at, inside, 0.0)
    scale = tl.rsqrt(tl.sum(row * row, 0) / cols + eps)
    tl.store(y + at, row * scale * tl.load(u + columns, inside), inside)


@triton.jit
def layernorm(
    x: tensor, u: tensor, v: tensor, y: tensor, rows: tensor, cols: tensor, eps: tensor, BLOCK: constexpr
) -> None:
    columns, at, inside = _row(cols, BLOCK)
    row = tl.load(x + at, inside, 0.0)
    centred = tl.where(inside, row - tl.sum(row, 0) / cols, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred, 0) / cols + eps)
    tl.store(y + at, centred * scale * tl.load(u + columns, inside) + tl.load(v + columns, inside), inside)


@triton.jit
def softmax(x: tensor, y: tensor, rows: tensor, cols: tensor, BLOCK: constexpr) -> None:
    _, at, inside = _row(cols, BLOCK)
    tl.store(y + at, _softmax(tl.load(x + at, inside, float("-inf"))), inside)


@triton.jit
def masked_softmax(x: tensor, y: tensor, rows: tensor, cols: tensor, BLOCK: constexpr) -> None:
    columns, at, inside = _row(cols, BLOCK)
    tl.store(y + at, _softmax(tl.load(x + at, columns <= tl.program_id(0) % cols, float("-inf"))), inside)


@triton.jit
def swiglu(x: tensor, u: tensor, y: tensor, rows: tensor, cols: tensor, BLOCK: constexpr) -> None:
    _, at, inside = _row(cols, BLOCK)
    gate = tl.load(x + at, inside)
    tl.store(y + at, gate * tl.sigmoid(gate) * tl.load(u + at, inside), inside)


@triton.jit
def gelu_residual(x: tensor, u: tensor, y: tensor, rows: tensor, cols: tensor, BLOCK: constexpr) -> None:
    _, at, inside = _row(cols, BLOCK)
    row = tl.load(x + at, inside)
    gelu = row * tl.sigmoid(1.59576912 * (row + 0.044715 * row * row * row))
    tl.store(y + at, gelu + tl.load(u + at, inside), inside)


@triton.jit
def rope(x: tensor, u: tensor, v: tensor, y: tensor, rows: tensor, cols: tensor, BLOCK: constexpr) -> None:
    half = cols // 2
    columns, at, inside = _row(half, BLOCK)
    first = 2 * at - columns
    a, b = tl.load(x + first, inside), tl.load(x + first + half, inside)
    cosine, sine = tl.load(u + at, inside), tl.load(v + at, inside)
    tl.store(y + first, a * cosine - b * sine, inside)
    tl.store(y + first + half, a * sine + b * cosine, inside)


@triton.jit
def attention(
    q: tensor,
    k: tensor,
    v: tensor,
    y: tensor,
    scores: tensor,
    batch: tensor,
    heads: tensor,
    kv_heads: tensor,
    queries: tensor,
    keys: tensor,
    dim: tensor,
    value_dim: tensor,
    BLOCK: constexpr,
    BLOCK_DIM: constexpr,
) -> None:
    """A program for each query, whose keys BLOCK must hold. `scores` is there for the oracle."""
    row, key, d = tl.program_id(0), tl.arange(0, BLOCK), tl.arange(0, BLOCK_DIM)
    seen = key <= row % queries + keys - queries
    key_rows = (row // queries // (heads // kv_heads) * keys + key)[:, None]
    query = tl.load(q + row * dim + d, d < dim, 0.0)
    products = tl.load(k + key_rows * dim + d, seen[:, None] & (d < dim), 0.0) * query
    weights = _softmax(tl.where(seen, tl.sum(products, 1) * tl.rsqrt(1.0 * dim), float("-inf")))
    values = tl.load(v + key_rows * value_dim + d, seen[:, None] & (d < value_dim), 0.0)
    tl.store(y + row * value_dim + d, tl.sum(weights[:, None] * values, 0), d < value_dim)
