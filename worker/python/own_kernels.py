"""Finds out whether a function's own kernels have a part in its outputs, or only torch's operators.

Memory that changes while no operator of torch writes to it has been written by such a kernel, in whatever language.
"""

import gc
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
    checksum: Any  # as torch has left it; None once a kernel has a part in it


def _bytes_of(tensor: Any) -> Any:
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def _checksum(tensor: Any) -> list[int]:
    if tensor.is_cuda:
        torch.cuda.synchronize()
    whole = _bytes_of(tensor)
    words, rest = whole[: len(whole) // 4 * 4].view(torch.int32), whole[len(whole) // 4 * 4 :]
    return [int(words[::step].sum(dtype=torch.int32)) for step in (1, 3, 7)] + rest.tolist()


def _tensors(values: Iterable[Any]) -> list[Any]:
    plain = (value for value in values if type(value) in (torch.Tensor, torch.nn.Parameter))
    return [tensor for tensor in plain if tensor.layout == torch.strided and not tensor.is_meta]


class OwnKernels(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, inputs: Iterable[Any]) -> None:
        """A kernel may write to any other tensor that is there before the call."""
        super().__init__()
        self._known: dict[int, _Memory] = {}
        with torch._C.DisableTorchFunction():
            self._inputs = {tensor.untyped_storage().data_ptr() for tensor in inputs}
            for tensor in _tensors(gc.get_objects()):
                if tensor.untyped_storage().data_ptr() not in self._inputs:
                    self._remember(tensor, is_own=False)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def _remember(self, tensor: Any, is_own: bool) -> None:
        storage = tensor.untyped_storage()
        self._known[storage._cdata] = _Memory(StorageWeakRef(storage), None if is_own else _checksum(tensor))

    def _have_written(self, values: Any) -> bool:
        with torch._C.DisableTorchFunction():
            for tensor in _tensors(tree_leaves(values)):
                memory = self._known.get(tensor.untyped_storage()._cdata)
                if memory and (memory.checksum is None or memory.checksum != _checksum(tensor)):
                    memory.checksum = None
                    return True
        return False

    def have_part_in(self, outputs: list[Any]) -> bool:
        """One that torch has never seen comes from a kernel too."""
        storages = [output.untyped_storage() for output in outputs]
        is_new = any(each._cdata not in self._known and each.data_ptr() not in self._inputs for each in storages)
        return is_new or self._have_written(outputs)

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if func.is_view or name in ("_unsafe_view", "set_"):
            return func(*args, **kwargs or {})
        if func.namespace not in _OF_TORCH:  # the function's own operator, inside which nothing is seen
            result = func(*args, **kwargs or {})
            with torch._C.DisableTorchFunction():
                for tensor in _tensors(tree_leaves(result)):
                    self._remember(tensor, is_own=True)
            return result
        takes_only_shape = name.endswith("_like") or name.startswith("new_") or name in ("zero_", "fill_")
        is_own = not takes_only_shape and self._have_written((args[1:] if name == "copy_" else args, kwargs))
        is_partial = name in ("copy_", "zero_", "fill_") and args[0].nbytes < args[0].untyped_storage().nbytes()
        is_own |= is_partial and self._have_written(args[0])
        result = func(*args, **kwargs or {})
        self._known = {key: memory for key, memory in self._known.items() if not memory.storage.expired()}
        with torch._C.DisableTorchFunction():
            for tensor in _tensors(tree_leaves(result)):
                if "empty" in name:  # the allocator may hand out the last call's answer
                    _bytes_of(tensor).fill_(0xA5)
                self._remember(tensor, is_own)
        return result
