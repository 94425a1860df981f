"""The row operations for torch.compile. Each takes the arguments that it names, and returns the output."""

import torch
from torch import Tensor
from torch.nn import functional


def rmsnorm(x: Tensor, u: Tensor, eps: float) -> Tensor:
    return x * torch.rsqrt(x.square().mean(-1, keepdim=True) + eps) * u


def layernorm(x: Tensor, u: Tensor, v: Tensor, eps: float) -> Tensor:
    return functional.layer_norm(x, u.shape, u, v, eps)


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def masked_softmax(x: Tensor, rows: int, cols: int) -> Tensor:
    hidden = torch.arange(cols) > torch.arange(rows)[:, None] % cols
    return x.masked_fill(hidden, -torch.inf).softmax(-1)


def swiglu(x: Tensor, u: Tensor) -> Tensor:
    return functional.silu(x) * u


def gelu_residual(x: Tensor, u: Tensor) -> Tensor:
    return functional.gelu(x, approximate="tanh") + u


def rope(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    a, b = x.chunk(2, -1)
    return torch.cat([a * u - b * v, a * v + b * u], -1)
