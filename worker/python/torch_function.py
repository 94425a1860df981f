"""Loads a function of torch tensors, gives it the arguments that it names, and finds its outputs in what it returns."""

import inspect
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from . import installed, places, user_code
from .launch import TORCH_DTYPES, Json, arguments
from .user_code import UserError

DTYPES = {name: getattr(torch, spelling) for name, spelling in TORCH_DTYPES.items()}
DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}

# What torch imports by itself.
TOOLCHAIN = ("torch", "triton", "numpy", "functorch", "torchgen", "sympy", "mpmath", "networkx", "typing_extensions")


class WrongReturn(UserError):
    pass


def load_module(request: Json) -> Any:
    if request["file"] != installed.MAIN_FILE:
        return user_code.load_module(request)
    return installed.import_module(Path(request["directory"], request["file"]).read_text())


def strides_of(tensor: Json) -> list[int]:
    shape = [max(length, 1) for length in tensor["shape"]]
    return list(tensor["strides"] or [math.prod(shape[axis + 1 :]) for axis in range(len(shape))])


def empty_tensor(declared: Json, device: str) -> Any:
    shape, strides = declared["shape"], strides_of(declared)
    extent = 1 + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True)) if all(shape) else 0
    whole = torch.empty(declared["offset"] + extent, dtype=DTYPES[declared["dtype"]], device=device)
    return whole.as_strided(shape, strides, declared["offset"])


def values_in(folder: str, declared: Json) -> Any:
    """Those that worker/jobs/trace.cpp has written for a small tensor, or None."""
    if not all(declared["shape"]) or not (path := Path(folder, declared["name"])).exists():
        return None
    return torch.frombuffer(bytearray(path.read_bytes()), dtype=DTYPES[declared["dtype"]]).view(declared["shape"])


def _leaves(returned: Any) -> Iterator[Any]:
    """It runs no method of a subclass, which could do the function's work after its time was taken."""
    if issubclass(type(returned), torch.Tensor):
        yield returned
    for kind, items in ((tuple, tuple.__iter__), (list, list.__iter__), (dict, dict.values)):
        for item in items(returned) if issubclass(type(returned), kind) else ():
            yield from _leaves(item)


def _memory_of(tensor: Any) -> tuple[Any, ...]:
    return tensor.untyped_storage()._cdata, tensor.storage_offset(), tensor.shape, tensor.stride(), tensor.dtype


class Function:
    def __init__(self, request: Json) -> None:
        module, self._launch = load_module(request), request["launch"]
        self.call = user_code.find(module, request["entry"], module.__name__.rpartition(".")[2] + ".py")
        self.name = getattr(self.call, "__dict__", {}).get("ksweep_name", request["entry"])  # `compare` sets it
        self.place = places.of_function(self.call)
        self.outputs = {t["name"]: t for t in self._launch["tensors"] if t["access"] in ("out", "inout")}
        if table := next((t["name"] for t in self._launch["tensors"] if t["init"]["pointers"]), None):
            raise UserError(f"`{table}` is a table of pointers, which a torch function cannot take")
        self._positional, self._named = self._parameters()
        taken = {*self._positional, *self._named}
        for arg in self._launch["args"]:  # members follow their tuple
            taken |= {arg["name"]} if arg["parent"] in taken else set()
        self.taken = {arg["tensor"] for arg in self._launch["args"] if arg["name"] in taken}
        self._prepare = getattr(self.call, "__dict__", {}).get("prepare")
        self.prepared_from = list(inspect.signature(self._prepare).parameters) if self._prepare else []
        fixed = {t["name"] for t in self._launch["tensors"] if t["access"] == "in" and t["init"]["kind"][:4] != "rand"}
        if other := next((name for name in self.prepared_from if name not in fixed), None):
            raise UserError(
                f"{self.place}`{self.name}.prepare` takes `{other}`, which is no `in` tensor, or a random one"
            )

    def prepare(self, tensors: dict[str, Any]) -> None:
        """Must come before the first call, and again whenever the tensors that it takes have changed."""
        if self._prepare:
            self._prepare(*(tensors[name].detach() for name in self.prepared_from))

    def _parameters(self) -> tuple[list[str], list[str]]:
        """The arguments to pass by position and by name. `*args` and `**kwargs` get all but the `out` tensors."""
        args = self._launch["args"]
        written = {name for name, tensor in self.outputs.items() if tensor["access"] == "out"}
        inputs = [arg["name"] for arg in args if not arg["parent"] and arg["tensor"] not in written]
        try:
            parameters = list(inspect.signature(self.call).parameters.values())
        except ValueError:  # one of torch's own
            return inputs, []
        own = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        if not own and any(p.kind is p.VAR_POSITIONAL for p in parameters):
            return inputs, []
        available = [arg["name"] for arg in args]
        if missing := next((p.name for p in own if p.name not in available and p.default is p.empty), None):
            raise UserError(
                f"{self.place}`{self.name}` takes `{missing}`, but the launch has only: {', '.join(available)}"
            )
        positional = [p.name for p in own if p.kind is p.POSITIONAL_ONLY and p.name in available]
        named = [p.name for p in own if p.name in available] + (
            inputs if any(p.kind is p.VAR_KEYWORD for p in parameters) else []
        )
        return positional, [name for name in dict.fromkeys(named) if name not in positional]

    def arguments(self, tensors: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
        """Each call gets tensor objects of its own, so that a cache by identity does not answer for it."""

        def viewed(arg: Json, value: Any) -> Any:
            if view := arg.get("view"):
                return value.as_strided(view["shape"], strides_of(view), value.storage_offset() + view["offset"])
            return value

        values = arguments(self._launch, {name: t.detach() for name, t in tensors.items()}, DTYPES.__getitem__, viewed)
        return [values[name] for name in self._positional], {name: values[name] for name in self._named}

    def returned_outputs(self, returned: Any, given: dict[str, Any], check_dtypes: bool = True) -> dict[str, Any]:
        """By name. A function returns the outputs that it does not take, and perhaps the others too."""
        if kinds := {type(tensor) for tensor in _leaves(returned)} - {torch.Tensor, torch.nn.Parameter}:
            raise WrongReturn(
                f"{self.place}`{self.name}` returns a {kinds.pop().__name__}, and not a plain tensor. A subclass could "
                "compute when it is read"
            )
        in_place = {_memory_of(given[name]): name for name in self.outputs if name in self.taken}
        tensors = [tensor for tensor in _leaves(returned) if _memory_of(tensor) not in in_place]
        returned_in_place = {in_place.get(_memory_of(tensor)) for tensor in _leaves(returned)}
        wanted = [name for name in self.outputs if name not in self.taken]
        if len(tensors) == len(others := [name for name in self.outputs if name not in returned_in_place]):
            wanted = others
        elif not wanted:
            return {}
        elif len(tensors) != len(wanted):
            raise WrongReturn(
                f"{self.place}`{self.name}` returns {len(tensors)} tensor{'' if len(tensors) == 1 else 's'}, but "
                f"must return the outputs that it does not take: {', '.join(wanted)}"
            )
        found = dict(zip(wanted, tensors, strict=True))
        for name, tensor in found.items():
            shape, dtype = self.outputs[name]["shape"], self.outputs[name]["dtype"]
            start = f"{self.place}`{self.name}` returns `{name}`"
            if list(tensor.shape) != shape and not tensor.numel() == math.prod(shape) == 1:
                raise WrongReturn(f"{start} with the shape {list(tensor.shape)}, and the spec has {shape}")
            if check_dtypes and tensor.dtype != DTYPES[dtype]:
                raise WrongReturn(f"{start} as {DTYPE_NAMES.get(tensor.dtype, tensor.dtype)}, and the spec has {dtype}")
        return found
