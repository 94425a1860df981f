"""Interprets the launches of a process whose stand-in GPU keeps its tensors on the CPU."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch.multiprocessing.reductions import StorageWeakRef

from . import interpreter_language, interpreter_launch
from .guarded_memory import FaultError, Memory, own_buffer
from .interpreter_language import builder
from .launch import Json
from .stand_in_gpu import StandIn
from .stand_in_triton import Launch


def _tensors(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, tuple):
        for position, member in enumerate(value):
            yield from _tensors(f"{name}[{position}]", member)
    elif hasattr(value, "base"):  # a descriptor, or what `triton.reinterpret` gives
        yield from _tensors(name, value.base)


class Interpreter:
    """A launch may touch the storage of its arguments, and that of tensors whose address the program has asked for."""

    def __init__(self, stand_in: StandIn, on_fault: Callable[[FaultError], None] | None = None) -> None:
        interpreter_language.install()
        stand_in.address_of = self._address_of
        self.guarded: Json = {}  # the buffers that have guard bands, as Memory takes them
        self._on_fault = on_fault
        self._asked_for: dict[int, tuple[StorageWeakRef, int]] = {}

    def _address_of(self, tensor: Any) -> int:
        storage = tensor.untyped_storage()
        self._asked_for[storage.data_ptr()] = StorageWeakRef(storage), storage.nbytes()
        return int(tensor.data_ptr())

    def _buffers(self, values: dict[str, Any]) -> Json:
        self._asked_for = {start: known for start, known in self._asked_for.items() if not known[0].expired()}
        spans = {start: (f"the tensor at {start:#x}", size) for start, (_, size) in self._asked_for.items()}
        for name, tensor in reversed([pair for argument in values.items() for pair in _tensors(*argument)]):
            spans[tensor.untyped_storage().data_ptr()] = name, tensor.untyped_storage().nbytes()
        buffers = dict(self.guarded)
        for start, (name, size) in spans.items():
            if size > 0 and not any(0 <= start - known["start"] < known["size"] for known in self.guarded.values()):
                buffers[f"{name} (allocated)" if name in buffers else name] = own_buffer(start, size)
        return buffers

    def run(self, launch: Launch) -> None:
        with torch._C.DisableTorchFunction(), np.errstate(all="ignore"):
            builder.memory = Memory(self._buffers(launch.values), self._on_fault)
            interpreter_launch.launch(launch.kernel, launch.options | launch.values, launch.grid)
