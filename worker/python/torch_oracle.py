"""Runs an oracle that is written in torch. Tensors come and go as the files that numpy_tool.py describes."""

import contextlib
import functools
import math
import mmap
import os
from pathlib import Path
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map

from . import descriptors, host_uses, stand_in_gpu
from .launch import Json
from .torch_function import DTYPES, TOOLCHAIN, Function
from .user_code import UserError

_NARROW = (*stand_in_gpu.HALVES, torch.float32)


class _InDoubles(TorchFunctionMode):  # type: ignore[misc]
    """A cast to a narrower float gives FP64, and so does a constant. One to fp8 stays, as it is what is computed."""

    def __torch_function__(self, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name, kwargs = getattr(func, "__name__", ""), kwargs or {}
        if name in ("float", "half", "bfloat16"):
            return args[0].double()
        if name not in ("view", "__get__", "__set__"):
            kept = 1 if name.endswith("_") and (not name.endswith("__") or name.startswith(("__i", "__set"))) else 0
            args = (*args[:kept], *stand_in_gpu.converted(args[kept:], _NARROW, torch.float64))
            args, kwargs = tree_map(
                lambda v: torch.float64 if isinstance(v, torch.dtype) and v in _NARROW else v, (args, kwargs)
            )
        return func(*args, **kwargs)


@functools.cache
def _prepare() -> host_uses.Watch:
    """An oracle's file often has the kernels too, and asks for a GPU as it is imported."""
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    gpu = stand_in_gpu.Gpu("sm_90", "", 0, 0, 0, 0)
    stand_in_gpu.install(gpu, "cpu")
    try:
        from . import stand_in_triton
    except ModuleNotFoundError:
        return host_uses.Watch(*TOOLCHAIN)

    def refuse(launch: stand_in_triton.Launch) -> None:
        raise UserError(f"it launches `{launch.kernel.__name__}`, but an oracle may call only torch")

    stand_in_triton.install(gpu, refuse)
    return host_uses.Watch(*TOOLCHAIN)


def _map(request: Json, tensor: Json) -> Any:
    """What the oracle changes in an input stays its own."""
    if math.prod(tensor["shape"]) == 0:
        return torch.empty(tensor["shape"], dtype=DTYPES[tensor["dtype"]])
    shared = request["shared"].get(tensor["name"])
    with open(
        os.dup(descriptors.received[shared]) if shared else Path(request["arrays"], tensor["name"]), "r+b"
    ) as file:
        mapped = mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE if tensor["access"] == "in" else mmap.MAP_SHARED)
    return torch.frombuffer(mapped, dtype=DTYPES[tensor["dtype"]]).view(tensor["shape"])


def oracle(request: Json) -> None:
    _prepare()
    function = Function(request)
    wide = {tensor["name"]: _map(request, tensor) for tensor in request["launch"]["tensors"]}
    own = {tensor["name"]: DTYPES[tensor["dtype"]] for tensor in request["own_dtypes"] or ()}
    tensors = {name: tensor.to(own.get(name, tensor.dtype)) for name, tensor in wide.items()}
    given, named = function.arguments(tensors)
    function.prepare(tensors)
    torch.default_generator.manual_seed(0)
    torch.set_default_dtype(torch.float32 if own else torch.float64)
    try:
        with contextlib.nullcontext() if own else _InDoubles():
            returned = function.call(*given, **named)
    finally:
        torch.set_default_dtype(torch.float32)
    outputs = {name: tensors[name] for name in function.outputs} | function.returned_outputs(
        returned, tensors, check_dtypes=False
    )
    for name, output in outputs.items():
        if output.is_floating_point() and not wide[name].is_floating_point():
            raise UserError(
                f"{function.place}it returns floats for `{name}`, which is {function.outputs[name]['dtype']}"
            )
    # An output may be a view of another's tensor.
    values = {
        name: output.detach().to(own.get(name, output.dtype), copy=len(outputs) > 1) for name, output in outputs.items()
    }
    for name, output in values.items():
        if output.data_ptr() != wide[name].data_ptr() or output.stride() != wide[name].stride():
            is_shared = output.untyped_storage().data_ptr() == wide[name].untyped_storage().data_ptr()
            wide[name].copy_((output.clone() if is_shared else output).reshape(wide[name].shape))


def uses(_request: Json) -> Json | None:
    """What the calls so far have used of the host. None if this process has had no call."""
    if _prepare.cache_info().currsize == 0:
        return None
    found = _prepare().uses()
    return {"uses": found, "sha256": host_uses.sha256_of(found)}
