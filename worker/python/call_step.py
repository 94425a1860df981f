"""The step that calls a function in Python, and the variant of a function that needs no GPU, on `cpu`."""

import functools
import json
import os
from typing import Any

from . import extensions, host_uses
from .launch import Json
from .torch_function import TOOLCHAIN, Function, empty_tensor, values_in

_told: set[str] = set()  # the uses whose files the runner knows


@functools.cache
def _sha256_of(uses: tuple[str, ...]) -> str | None:
    return host_uses.sha256_of(uses)


def dependencies_of(watch: host_uses.Watch) -> Json:
    uses = watch.uses()
    new = set(uses) - _told - {host_uses.UNKNOWN}
    _told.update(new)
    return {
        "host_files": [str(path) for use in new for path in host_uses.files_of(use)],
        "extensions": extensions.used(),
        "is_incomplete": host_uses.UNKNOWN in uses,
    }


def call_step(request: Json, watch: host_uses.Watch, settings: Json) -> Json:
    """All of its arguments reach the function, so none is a constexpr."""
    settings = settings | {"gpu": request["gpu"], "uses": _sha256_of(tuple(watch.uses()))}
    settings |= {"needs_own_kernel": True} if request["needs_own_kernel"] else {}
    args = [arg | {"kind": "scalar"} if arg["kind"] == "constexpr" else arg for arg in request["launch"]["args"]]
    program = {"language": "python", "entry": request["entry"], "flags": [json.dumps(settings, sort_keys=True)]}
    return {"kind": "launch", "program": program, "launch": {"args": args}}


def cpu_variant(request: Json, watch: host_uses.Watch, needs_gpu: bool) -> Json:
    note = "it runs in Python, and its times include Python's own"
    return {"steps": [call_step(request, watch, {"needs_gpu": needs_gpu})], "notes": [note], "deterministic": True}


@functools.cache
def _watch() -> host_uses.Watch:
    os.environ.update(CUDA_VISIBLE_DEVICES="", HIP_VISIBLE_DEVICES="")
    return host_uses.Watch(*TOOLCHAIN)


def _example(declared: Json, folder: str) -> Any:
    tensor, values = empty_tensor(declared, "cpu"), values_in(folder, declared)
    return tensor.fill_(tensor.is_floating_point()) if values is None or 0 in tensor.stride() else tensor.copy_(values)


def try_on_cpu(request: Json) -> Json:
    """Calls the function with no stand-in. If that raises nothing, the answer is as that of `tracer.trace`."""
    watch = _watch()
    extensions.enter(request)
    function = Function(request)
    tensors = {tensor["name"]: _example(tensor, request["values"]) for tensor in request["launch"]["tensors"]}
    function.prepare(tensors)
    given, named = function.arguments(tensors)
    function.call(*given, **named)
    nothing: Json = {"autotuners": [], "configs": [], "waits_for_device": False, "kernels": [], "logs": []}
    return nothing | {"variant": cpu_variant(request, watch, needs_gpu=False)} | dependencies_of(watch)
