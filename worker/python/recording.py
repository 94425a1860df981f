"""Records what one call does with tensors that have no data: its allocations, fills, copies and other operators."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode

from . import places
from .known_values import KnownValues, UnknownValue, ValuesNeeded, on_gpu
from .launch import Json

_ALLOCATIONS = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
_CONSTANTS = {
    f"{before}{name}{after}": value
    for name, value in (("zeros", 0), ("ones", 1))
    for before, after in (("", ""), ("", "_like"), ("new_", ""))
}
# With the position of the value among their arguments.
_FULL = {"full": 1, "full_like": 1, "new_full": 2, "scalar_tensor": 0}
_LIKE = {"empty_like", "zeros_like", "ones_like", "full_like", "clone"}
_OTHER_VIEWS = {"_unsafe_view", "squeeze_", "unsqueeze_", "transpose_", "t_", "as_strided_", "detach_"}

_addresses = itertools.count(1 << 46, 1 << 38)


@dataclass(eq=False)
class Allocation:
    storage: StorageWeakRef
    dtype: Any
    shape: list[int]  # row-major, and with all of its bytes
    declared: Json | None = None  # the case's tensor that it is
    is_zero: bool = False
    address: int = field(default_factory=lambda: next(_addresses))


@dataclass(frozen=True)
class View:
    allocation: Allocation
    dtype: Any
    offset_bytes: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


@dataclass
class Transfer:
    """Of adjacent elements."""

    to: View
    source: View | None = None
    value: Any = None


def is_dense(tensor: Any) -> bool:
    expected = 1
    for stride, length in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if length > 1 and stride != expected:
            return False
        expected *= length
    return True


def have_one_layout(shape: Any, strides: Any, other_strides: Any) -> bool:
    return all(length <= 1 or a == b for length, a, b in zip(shape, strides, other_strides, strict=True))


def _like(tensor: Any, kwargs: Json) -> Any:
    """The usual case, for which torch's own function would first import SymPy. None for any other."""
    keeps_layout = kwargs.get("memory_format") in (None, torch.preserve_format) or (
        tensor.is_contiguous() and kwargs["memory_format"] == torch.contiguous_format
    )
    if not (keeps_layout and is_dense(tensor) and (kwargs.get("device") or tensor.device).type == "meta"):
        return None
    return torch.empty_strided(tensor.shape, tensor.stride(), dtype=kwargs.get("dtype") or tensor.dtype, device="meta")


class Recording(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, values: KnownValues | None) -> None:
        super().__init__()
        self.values = values
        self.allocations: dict[int, Allocation] = {}
        self.steps: list[Any] = []  # Transfers, and the launches that others add
        self.operators: dict[str, None] = {}
        self.place_of_operators = ""
        self.obstacle = ""  # to replaying the call, other than its operators
        self.has_read = False  # values, on the host
        self.autocasts: Callable[[], bool] = bool
        self.waits_for_device = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # which would import it

    def hinder(self, obstacle: str) -> None:
        self.obstacle = self.obstacle or obstacle + places.here()

    def add(self, tensor: Any, declared: Json | None = None) -> Allocation:
        storage = tensor.untyped_storage()
        if storage._cdata not in self.allocations:
            is_whole = tensor.is_contiguous() and tensor.numel() * tensor.itemsize == storage.nbytes()
            shape = list(tensor.shape) if is_whole else [storage.nbytes() // tensor.itemsize]
            self.allocations[storage._cdata] = Allocation(StorageWeakRef(storage), tensor.dtype, shape, declared)
        return self.allocations[storage._cdata]

    def view_of(self, tensor: Any) -> View:
        if tensor.untyped_storage()._cdata not in self.allocations:
            self.hinder("it uses a tensor from before its call")
        offset = tensor.storage_offset() * tensor.itemsize
        return View(self.add(tensor), tensor.dtype, offset, tuple(tensor.shape), tensor.stride())

    def address_of(self, tensor: Any) -> int:
        view = self.view_of(tensor)
        return view.allocation.address + view.offset_bytes

    def _run_of(self, tensor: Any) -> View:
        view = self.view_of(tensor)
        return View(view.allocation, view.dtype, view.offset_bytes, (tensor.numel(),), (1,))

    def _fill(self, tensor: Any, value: Any) -> bool:
        if isinstance(value, torch.Tensor | complex) or not is_dense(tensor):
            return False
        view = self._run_of(tensor)
        self.steps += [Transfer(view, value=torch.full((), value, dtype=tensor.dtype).item())] if tensor.numel() else []
        is_whole = tensor.numel() * tensor.itemsize == tensor.untyped_storage().nbytes()
        view.allocation.is_zero = value == 0 and (is_whole or view.allocation.is_zero)
        return True

    def _copy(self, to: Any, source: Any) -> bool:
        if not source.is_meta or (to.dtype, to.shape) != (source.dtype, source.shape) or not is_dense(to):
            return False
        if (
            not have_one_layout(to.shape, to.stride(), source.stride())
            or to.untyped_storage()._cdata == source.untyped_storage()._cdata
        ):
            return False
        self.steps += [Transfer(self._run_of(to), self._run_of(source))] if to.numel() else []
        self.view_of(to).allocation.is_zero = False
        return True

    def _is_step(self, name: str, args: Any, result: Any) -> bool:
        """Adds the steps that the operator comes to, if it needs no kernel of torch's."""
        if name in _CONSTANTS or name == "zero_":
            return self._fill(result, _CONSTANTS.get(name, 0))
        if name in _FULL or name == "fill_":
            return self._fill(result, args[_FULL.get(name, 1)])
        if name in ("clone", "_to_copy", "copy_"):
            return self._copy(result, args[1] if name == "copy_" else args[0])
        return name in _ALLOCATIONS

    def _read(self, func: Any, args: Any, kwargs: Any) -> Any:
        self.hinder("it reads a tensor's values on the host")
        self.has_read = self.waits_for_device = True
        if self.values is None:
            raise ValuesNeeded
        return self.values.read(func, args, kwargs)

    def _run(self, func: Any, name: str, args: Any, kwargs: Any) -> Any:
        inputs = on_gpu((args, kwargs))
        is_to_host = not args[0].is_meta if name == "copy_" else getattr(kwargs.get("device"), "type", "") == "cpu"
        if inputs and ((is_to_host and name in ("copy_", "_to_copy")) or torch.Tag.data_dependent_output in func.tags):
            return self._read(func, args, kwargs)
        try:
            result = _like(args[0], kwargs) if name in _LIKE else None
            result = func(*args, **kwargs) if result is None else result
        except (NotImplementedError, RuntimeError) as error:
            if inputs and func.namespace != "aten":  # it cannot say the shapes of its outputs
                self._note_operator(name, args)
                raise UnknownValue from None
            if inputs and (isinstance(error, NotImplementedError) or torch.Tag.dynamic_output_shape in func.tags):
                return self._read(func, args, kwargs)
            raise
        if self.values and name not in _ALLOCATIONS:
            self.values.follow(func, args, kwargs, result)
        return result

    def __torch_dispatch__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = func.overloadpacket.__name__, kwargs or {}
        with torch._C.DisableTorchFunction():
            if func.is_view or name in _OTHER_VIEWS:
                return func(*args, **kwargs)
            result = self._run(func, name, args, kwargs)
            outputs = on_gpu(result)
            for output in () if func._schema.is_mutable else outputs:
                self.add(output)
            if (outputs or on_gpu(args)) and not (
                outputs and func.namespace == "aten" and self._is_step(name, args, result)
            ):
                self._note_operator(name, args)
            return result

    def _note_operator(self, name: str, args: Any) -> None:
        if name in ("_to_copy", "copy_") and not args[name == "copy_"].is_meta:
            self.hinder("it copies from the host")
            self.waits_for_device = True
        elif name != "_local_scalar_dense":
            self.place_of_operators = self.place_of_operators or places.here()
            self.operators[{"_to_copy": "to"}.get(name, name)] = None
            if self.autocasts():  # which does not act on tensors without data
                raise UnknownValue
        for tensor in on_gpu(args[:1]):
            self.add(tensor).is_zero = False
