"""`ksweep import flashinfer` puts a copy of this beside each reference and solution."""

import functools
from collections.abc import Callable
from typing import Any

import torch


def in_order(returned: Any, dtypes: dict[str, str]) -> list[Any]:
    """A function may return its outputs by name, and numbers in place of tensors."""
    if isinstance(returned, dict):
        returned = [returned[name] for name in dtypes]
    outputs = list(returned) if isinstance(returned, tuple | list) else [returned]
    for position, (output, dtype) in enumerate(zip(outputs, dtypes.values(), strict=False)):
        if isinstance(output, int | float):
            outputs[position] = torch.tensor(output, dtype=getattr(torch, dtype))
    return outputs


@functools.lru_cache(maxsize=1)
def custom_inputs(make: Callable[..., Any], seed: int, /, **axes_and_scalars: Any) -> Any:
    torch.manual_seed(seed)
    return make(axes_and_scalars, torch.device("cpu"))
