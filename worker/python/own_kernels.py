"""Finds out whether a function's own kernels have a part in its outputs, or only torch's operators.

Memory that changes while no operator of torch writes to it has been written by such a kernel, in whatever language.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

REASON = "no kernel of its own has a part in its outputs, which torch's operators compute"
_OF_TORCH = ("aten", "prim", "prims", "mkl", "mkldnn", "onednn", "quantized", "inductor", "profiler")


@dataclass
class _Memory:
    storage: StorageWeakRef
    content: Any  # as torch has left it; None once a kernel has a part in it


def _bytes_of(tensor: Any) -> Any:
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def _tensors(values: Any) -> list[Any]:
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor) and value.layout == torch.strided]


class OwnKernels(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, outputs: Iterable[Any]) -> None:
        """`outputs` are those that the function is given."""
        super().__init__()
        self._known: dict[int, _Memory] = {}
        with torch._C.DisableTorchFunction():
            for tensor in outputs:
                self._remember(tensor, is_own=False)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def _remember(self, tensor: Any, is_own: bool) -> None:
        storage = tensor.untyped_storage()
        self._known[storage._cdata] = _Memory(StorageWeakRef(storage), None if is_own else _bytes_of(tensor).clone())

    def have_part_in(self, values: Any) -> bool:
        with torch._C.DisableTorchFunction():
            for tensor in _tensors(values):
                if (memory := self._known.get(tensor.untyped_storage()._cdata)) is None:
                    continue
                if tensor.is_cuda:
                    torch.cuda.synchronize()
                if memory.content is None or not torch.equal(memory.content, _bytes_of(tensor)):
                    memory.content = None
                    return True
        return False

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if func.is_view or name in ("_unsafe_view", "set_"):
            return func(*args, **kwargs or {})
        if func.namespace not in _OF_TORCH:  # the function's own operator, inside which nothing is seen
            result = func(*args, **kwargs or {})
            for tensor in _tensors(result):
                self._remember(tensor, is_own=True)
            return result
        takes_only_shape = name.endswith("_like") or name.startswith("new_") or name in ("zero_", "fill_")
        is_own = not takes_only_shape and self.have_part_in((args[1:] if name == "copy_" else args, kwargs))
        is_partial = name in ("copy_", "zero_", "fill_") and args[0].nbytes < args[0].untyped_storage().nbytes()
        is_own |= is_partial and self.have_part_in(args[0])
        result = func(*args, **kwargs or {})
        self._known = {key: memory for key, memory in self._known.items() if not memory.storage.expired()}
        with torch._C.DisableTorchFunction():
            for tensor in _tensors(result):
                if "empty" in name:  # the allocator may hand out the last call's answer
                    _bytes_of(tensor).fill_(0xA5)
                self._remember(tensor, is_own)
        return result
