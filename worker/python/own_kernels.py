"""Finds out whether a function's own kernels have a part in its outputs, or only torch's operators.

Memory that changes while no operator of torch writes to it has been written by such a kernel, in whatever language. So
has memory that torch did not allocate. A mere copy of what torch has computed does not count.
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

Checksum = tuple[int, ...]


@dataclass
class _Memory:
    storage: StorageWeakRef
    start: int
    size: int
    checksum: Checksum | None  # as torch has left it; None once a kernel has a part in it


def _bytes_of(tensor: Any) -> Any:
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def _checksum(tensor: Any) -> Checksum:
    if tensor.is_cuda:
        torch.cuda.synchronize()
    whole = _bytes_of(tensor)
    words, rest = whole[: len(whole) // 4 * 4].view(torch.int32), whole[len(whole) // 4 * 4 :]
    return len(whole), *(int(words[::step].sum(dtype=torch.int32)) for step in (1, 3, 7)), *rest.tolist()


def _tensors(values: Iterable[Any]) -> list[Any]:
    plain = (value for value in values if type(value) in (torch.Tensor, torch.nn.Parameter))
    with torch._C.DisableTorchFunction():
        return [tensor for tensor in plain if tensor.layout == torch.strided and not tensor.is_meta and tensor.numel()]


class OwnKernels(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, inputs: Iterable[Any], shared: Iterable[Any]) -> None:
        """A kernel may write to any tensor that is there before the call, except to those."""
        super().__init__()
        self._known: dict[int, _Memory] = {}
        with torch._C.DisableTorchFunction():
            self._shared = [
                (storage.data_ptr(), storage.nbytes()) for storage in map(torch.Tensor.untyped_storage, shared)
            ]
            self._of_torch = {_checksum(tensor) for tensor in _tensors(inputs) if tensor.is_contiguous()}
            for tensor in _tensors(gc.get_objects()):
                self._remember(tensor, is_own=False)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def _is_shared(self, tensor: Any) -> bool:
        return any(0 <= tensor.data_ptr() - start < size for start, size in self._shared)

    def _remember(self, tensor: Any, is_own: bool) -> Checksum | None:
        if self._is_shared(tensor):
            return None
        storage, checksum = tensor.untyped_storage(), None if is_own else _checksum(tensor)
        self._known[storage._cdata] = _Memory(StorageWeakRef(storage), storage.data_ptr(), storage.nbytes(), checksum)
        return checksum

    def _is_own(self, tensor: Any) -> bool:
        storage = tensor.untyped_storage()
        if memory := self._known.get(storage._cdata):
            if memory.checksum is not None and (now := _checksum(tensor)) != memory.checksum:
                memory.checksum = now if now in self._of_torch else None
            return memory.checksum is None
        if storage.resizable() or self._is_shared(tensor):
            return False
        # It may be torch's memory again, by way of NumPy or DLPack.
        live = (known for known in self._known.values() if not known.storage.expired())
        around = next((known for known in live if 0 <= storage.data_ptr() - known.start < known.size), None)
        now = _checksum(tensor)
        return now not in self._of_torch and (not around or around.checksum is None or around.checksum[0] == now[0])

    def have_part_in(self, values: Any) -> bool:
        with torch._C.DisableTorchFunction():
            return any(map(self._is_own, _tensors(tree_leaves(values))))

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        if func.is_view or name in ("_unsafe_view", "set_"):
            return func(*args, **kwargs or {})
        takes_only_shape = name.endswith("_like") or name.startswith("new_") or name in ("zero_", "fill_")
        is_own = not takes_only_shape and self.have_part_in((args[1:] if name == "copy_" else args, kwargs))
        is_partial = name in ("copy_", "zero_", "fill_") and args[0].nbytes < args[0].untyped_storage().nbytes()
        # Nothing is seen inside an operator that the function has defined.
        is_own = is_own or func.namespace not in _OF_TORCH or (is_partial and self.have_part_in(args[0]))
        result = func(*args, **kwargs or {})
        self._known = {key: memory for key, memory in self._known.items() if not memory.storage.expired()}
        with torch._C.DisableTorchFunction():
            for tensor in _tensors(tree_leaves(result)):
                if "empty" in name:  # the allocator may hand out the last call's answer
                    _bytes_of(tensor).fill_(0xA5)
                if (checksum := self._remember(tensor, is_own)) and not takes_only_shape and _tensors(args):
                    self._of_torch.add(checksum)
        return result
