"""Compiles Triton kernels without a GPU. Triton's own binder specializes each launch, on stand-ins for its tensors."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # with it, an object depends on its source's path and mtime

import triton
import triton.language as tl
from triton.backends.amd.compiler import HIPBackend
from triton.compiler.errors import CompilationError, CompileTimeAssertionFailure

from . import triton_launch, user_code
from .launch import Json, stored
from .stand_ins import Driver, Tensor

_LAUNCH_METADATA = (
    *("num_warps", "num_ctas", "num_stages", "warp_size", "shared", "tmem_size", "launch_cooperative_grid"),
    *("launch_pdl", "global_scratch_size", "global_scratch_align", "profile_scratch_size", "profile_scratch_align"),
    "tensordesc_meta",
)

# Triton's own version imports torch before it looks at ptr_range.
HIPBackend.is_within_2gb = staticmethod(lambda tensor: tensor.ptr_range() < 2**31)


@dataclass
class _Compiling:
    kernel: Any = None


_compiling = _Compiling()


def _parameters(name: str, kind: Any, value: Any, args: list[Json]) -> Iterator[Json]:
    """Those that specializing leaves, with the values that a descriptor lacks. worker/gpu/call.cpp reads them."""
    if isinstance(kind, tuple):
        members = [arg["name"] for arg in args if arg["parent"] == name] or [f"{name}[{i}]" for i in range(len(kind))]
        for member in zip(members, kind, value, strict=True):
            yield from _parameters(*member, args)
    elif kind != "constexpr":
        is_stated = any(arg["name"] == name and arg["kind"] != "constexpr" for arg in args)
        yield {"name": name, "type": kind} | (
            {"value": stored(value)} if not is_stated and isinstance(value, int | float) else {}
        )


def _specialize(request: Json, bound: triton_launch.Bound) -> tuple[Any, Json, list[Json]]:
    """What Triton's binder makes of the arguments, the options, and the object's parameters."""
    values, specialization, options = bound.kernel.device_caches[request["target"]][-1](**bound.values)
    each = zip(values.items(), specialization, strict=True)
    args = request["launch"]["args"]
    return (
        specialization,
        options,
        [p for (name, value), (kind, _) in each for p in _parameters(name, kind, value, args)],
    )


def resolve(request: Json) -> Json:
    _compiling.kernel = None
    bound = triton_launch.bind(request)
    kernel = bound.kernel
    backend = kernel.device_caches[request["target"]][-2]
    specialization, options, parameters = _specialize(request, bound)
    known = vars(backend.parse_options(bound.values))
    if strange := sorted(options.keys() - known.keys()):
        hint = user_code.suggestion(strange[0], known)
        raise user_code.UserError(f"Triton has no option `{strange[0]}` for {request['target']}{hint}")
    package, files = triton_launch.dependencies(request)
    key = f"{specialization} {sorted(options.items())} {parameters} {package}{triton_launch.host_code(request, bound)}"
    # Triton's hash covers helpers from installed packages, and the lines that debug code prints. It also covers
    # comments, which is why it is not always there.
    if not triton_launch.is_read(request) or kernel.debug or options.get("debug"):
        functions = [value for value in bound.values.values() if isinstance(value, triton.JITFunction)]
        key += " ".join(function.cache_key for function in [kernel, *functions])
    return {"specialization": key, "autotuned": bound.autotuned, **files}


def build(request: Json) -> Json:
    _compiling.kernel = None
    bound = triton_launch.bind(request)
    _compiling.kernel = bound.kernel
    output = Path(request["output"])
    triton.knobs.cache.dir = str(output / "cache")
    compiled = bound.kernel.warmup(grid=(1,), **bound.values)
    (output / "object").write_bytes(compiled.kernel)
    known = compiled.metadata._asdict()
    return {
        "symbol": compiled.name,
        "extension": "cubin" if "cubin" in compiled.asm else "hsaco",
        "metadata": {"signature": compiled.src.signature, "parameters": _specialize(request, bound)[-1]}
        | {name: known[name] for name in _LAUNCH_METADATA if name in known},
    }


def _sound(y: tl.tensor) -> None:
    tl.store(y, 1.0)


def check(request: Json) -> Json:
    """Builds a kernel that is known to be right."""
    triton.runtime.driver.set_active(Driver(request["target"]))
    triton.knobs.cache.dir = request["output"]
    triton.jit(_sound).warmup(Tensor(tl.float32, (1,)), grid=(1,))
    return {}


def _explain(error: BaseException) -> str:
    """With the innermost of the user's lines that Triton names, or else the kernel's first."""
    kernel = _compiling.kernel
    functions = [*triton_launch.loaded_functions(), *([kernel] if kernel else [])]
    place = f"{triton_launch.place_of(kernel)}: " if kernel else ""
    while isinstance(error, CompilationError):
        for function in functions:
            if function.src == error.src:
                place = f"{triton_launch.place_of(function, getattr(error.node, 'lineno', 1))}: "
                if unknown := triton_launch.unknown_behind(error, function.__globals__):
                    return f"{place}{unknown}"
        if isinstance(error, CompileTimeAssertionFailure):
            return f"{place}{triton_launch.static_assertion(error.error_message)}"
        if error.__cause__ is None:
            return f"{place}{error.error_message or type(error).__name__}"
        error = error.__cause__
    return place + user_code.explain(error)


def failure(error: BaseException) -> Json:
    return user_code.failure(error, _explain)
