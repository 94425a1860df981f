"""An autotuned matrix product, written as for a GPU, to try ksweep on."""

import torch
import triton
import triton.language as tl

CONFIGS = [
    triton.Config({"ROWS": 64, "COLS": 64, "DEPTH": 32}, num_warps=4, num_stages=3),
    triton.Config({"ROWS": 128, "COLS": 64, "DEPTH": 32}, num_warps=4, num_stages=3),
    triton.Config({"ROWS": 128, "COLS": 128, "DEPTH": 64}, num_warps=8, num_stages=2),
    triton.Config({"ROWS": 128, "COLS": 256, "DEPTH": 64}, num_warps=8, num_stages=3),
]


@triton.autotune(CONFIGS, key=["m", "n", "k"])
@triton.jit
def product(
    a: tl.tensor,
    b: tl.tensor,
    c: tl.tensor,
    m: tl.tensor,
    n: tl.tensor,
    k: tl.tensor,
    ROWS: tl.constexpr,
    COLS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    cols = tl.program_id(1) * COLS + tl.arange(0, COLS)[None, :]
    total = tl.zeros((ROWS, COLS), tl.float32)
    for start in range(0, k, DEPTH):
        depths = start + tl.arange(0, DEPTH)
        left = tl.load(a + rows * k + depths[None, :], mask=(rows < m) & (depths[None, :] < k), other=0.0)
        right = tl.load(b + depths[:, None] * n + cols, mask=(depths[:, None] < k) & (cols < n), other=0.0)
        total = tl.dot(left, right, total)
    tl.store(c + rows * n + cols, total.to(c.dtype.element_ty), mask=(rows < m) & (cols < n))


def matmul(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    (m, k), n = a.shape, b.shape[1]
    c = torch.empty(m, n, device="cuda", dtype=a.dtype)
    product[lambda config: (triton.cdiv(m, config["ROWS"]), triton.cdiv(n, config["COLS"]))](
        a.contiguous(), b.contiguous(), c, m, n, k
    )
    return c
