"""For the roles that AITER fills in gpt-oss on AMD GPUs. No package from its makers has its kernels."""

import triton
import triton.language as tl


@triton.jit
def add_rms_norm(
    x: tl.tensor,
    residual: tl.tensor,
    weight: tl.tensor,
    total: tl.tensor,
    y: tl.tensor,
    eps: tl.tensor,
    cols: tl.tensor,
    WIDTH: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """`total` is the next residual. The rows of `y` are WIDTH long, and end in zeros."""
    row, col = tl.program_id(0).to(tl.int64), tl.arange(0, BLOCK)
    place, inside = row * cols + col, col < cols
    value = tl.load(x + place, inside, 0.0).to(tl.float32) + tl.load(residual + place, inside, 0.0).to(tl.float32)
    tl.store(total + place, value, inside)
    scale = tl.rsqrt(tl.sum(value * value) / cols + eps)
    tl.store(y + row * WIDTH + col, value * scale * tl.load(weight + col, inside, 0.0), col < WIDTH)


@triton.jit
def _angles(
    cos: tl.tensor, sin: tl.tensor, pos: tl.tensor, tokens: tl.tensor, HALF: tl.constexpr, BLOCK: tl.constexpr
) -> tl.tuple:
    token = (tl.program_id(0) * BLOCK + tl.arange(0, BLOCK))[:, None]
    place = tl.load(pos + token, token < tokens, 0) * HALF + tl.arange(0, HALF)[None, :]
    return token.to(tl.int64), tl.load(cos + place).to(tl.float32), tl.load(sin + place).to(tl.float32)


@triton.jit
def _rotate(x: tl.tensor, row: tl.tensor, inside: tl.tensor, c: tl.tensor, s: tl.tensor, HALF: tl.constexpr) -> None:
    low = x + row * 2 * HALF + tl.arange(0, HALF)[None, :]
    a, b = tl.load(low, inside, 0.0), tl.load(low + HALF, inside, 0.0)
    tl.store(low, a * c - b * s, inside)
    tl.store(low + HALF, b * c + a * s, inside)


@triton.jit
def rope_by_head(
    q: tl.tensor,
    k: tl.tensor,
    cos: tl.tensor,
    sin: tl.tensor,
    pos: tl.tensor,
    tokens: tl.tensor,
    HEADS: tl.constexpr,
    KV_HEADS: tl.constexpr,
    HALF: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """A program rotates one head of `q` or of `k`."""
    token, c, s = _angles(cos, sin, pos, tokens, HALF, BLOCK)
    head = tl.program_id(1)
    if head < HEADS:
        _rotate(q, token * HEADS + head, token < tokens, c, s, HALF)
    else:
        _rotate(k, token * KV_HEADS + head - HEADS, token < tokens, c, s, HALF)


@triton.jit
def rope_by_group(
    q: tl.tensor,
    k: tl.tensor,
    cos: tl.tensor,
    sin: tl.tensor,
    pos: tl.tensor,
    tokens: tl.tensor,
    HEADS: tl.constexpr,
    KV_HEADS: tl.constexpr,
    HALF: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """A program rotates one head of `k`, and the heads of `q` that share it."""
    token, c, s = _angles(cos, sin, pos, tokens, HALF, BLOCK)
    group = token * KV_HEADS + tl.program_id(1)
    _rotate(k, group, token < tokens, c, s, HALF)
    for member in range(HEADS // KV_HEADS):
        _rotate(q, group * (HEADS // KV_HEADS) + member, token < tokens, c, s, HALF)
