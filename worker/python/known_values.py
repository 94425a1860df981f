"""Follows the values of small tensors through a call that reads some on the host, so that it can be traced further.

Such a call is never replayed. Its launches are only compiled and listed.
"""

from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map

_MOST_ELEMENTS = 1 << 20


class ValuesNeeded(BaseException):
    """The call must be traced again, with the values of its inputs."""


class UnknownValue(BaseException):
    """The call needs values, shapes or dtypes that only running it would give. Any message says what it has done."""


def on_gpu(values: Any) -> list[Any]:
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor) and value.is_meta]


class KnownValues:
    def __init__(self) -> None:
        # For the storage of a tensor that has no data, that storage and one on the CPU.
        self._storages: dict[int, tuple[Any, Any]] = {}

    def add(self, tensor: Any, values: Any) -> None:
        storage = tensor.untyped_storage()
        self._storages[storage._cdata] = storage, torch.zeros(storage.nbytes(), dtype=torch.uint8).untyped_storage()
        self._on_cpu(tensor).copy_(values)

    def forget(self, tensor: Any) -> None:
        self._storages.pop(tensor.untyped_storage()._cdata, None)

    def _knows(self, values: Any) -> bool:
        return all(tensor.untyped_storage()._cdata in self._storages for tensor in on_gpu(values))

    def _on_cpu(self, value: Any) -> Any:
        if isinstance(value, torch.device):
            return torch.device("cpu")
        if not isinstance(value, torch.Tensor) or not value.is_meta:
            return value
        storage = self._storages[value.untyped_storage()._cdata][1]
        return torch.empty(0, dtype=value.dtype).set_(storage, value.storage_offset(), value.shape, value.stride())

    def _compute(self, func: Any, args: Any, kwargs: Any) -> Any:
        return func(*tree_map(self._on_cpu, args), **tree_map(self._on_cpu, kwargs))

    def follow(self, func: Any, args: Any, kwargs: Any, result: Any) -> None:
        """After an operator has run on tensors without data."""
        outputs = on_gpu(result)
        if not outputs or not self._knows((args, kwargs)) or any(output.numel() > _MOST_ELEMENTS for output in outputs):
            for output in outputs:
                self.forget(output)
            return
        computed = [
            value for value in tree_leaves(self._compute(func, args, kwargs)) if isinstance(value, torch.Tensor)
        ]
        for output, values in () if func._schema.is_mutable else zip(outputs, computed, strict=False):
            self.add(output, values)

    def read(self, func: Any, args: Any, kwargs: Any) -> Any:
        """Runs an operator that needs values. An unknown float is taken to be 1, as it seldom shapes a launch."""
        if not self._knows((args, kwargs)):
            if func is torch.ops.aten._local_scalar_dense.default and args[0].is_floating_point():
                return 1.0
            raise UnknownValue
        result = self._compute(func, args, kwargs)
        if func.overloadpacket.__name__ in ("_to_copy", "copy_"):
            return result

        def without_data(value: Any) -> Any:
            if not isinstance(value, torch.Tensor):
                return value
            self.add(tensor := torch.empty(value.shape, dtype=value.dtype, device="meta"), value)
            return tensor

        return args[0] if func._schema.is_mutable else tree_map(without_data, result)
