"""Holds the Triton workloads against torch. A program of its own, because Triton decides on import to interpret."""

import inspect

import eager
import kernels
import torch

torch.manual_seed(0)
rows, cols = 70, 66
matrix, row, half = (rows, cols), (cols,), (rows, cols // 2)
EXTRA_INPUTS = {"rmsnorm": [row], "layernorm": [row, row], "softmax": [], "masked_softmax": []}
EXTRA_INPUTS |= {"swiglu": [matrix], "gelu_residual": [matrix], "rope": [half, half]}


def named_by(function, values):
    return {name: values[name] for name in inspect.signature(function).parameters}


for name, shapes in EXTRA_INPUTS.items():
    values = {key: torch.randn(shape) for key, shape in zip("xuv", [matrix, *shapes], strict=False)}
    values |= {"y": torch.full(matrix, torch.nan), "rows": rows, "cols": cols, "eps": 1e-5, "BLOCK": 128}
    kernel, reference = getattr(kernels, name), getattr(eager, name)
    kernel[(rows,)](**named_by(kernel.fn, values))
    torch.testing.assert_close(values["y"], reference(**named_by(reference, values)), atol=5e-5, rtol=5e-5)

q, k, v = torch.randn(2, 4, 5, 12), torch.randn(2, 2, 9, 12), torch.randn(2, 2, 9, 7)
y = torch.full((2, 4, 5, 7), torch.nan)
kernels.attention[(2 * 4 * 5,)](q, k, v, y, torch.empty(9), 2, 4, 2, 5, 9, 12, 7, BLOCK=16, BLOCK_DIM=16)
seen = torch.arange(9) <= torch.arange(5)[:, None] + 9 - 5
expected = torch.nn.functional.scaled_dot_product_attention(q, k, v, seen, enable_gqa=True)
torch.testing.assert_close(y, expected, atol=5e-5, rtol=5e-5)
