"""Runs Triton kernels in Triton's interpreter, on the buffers of worker/backends/interpreter.cpp."""

import inspect
import itertools
import os
from pathlib import Path
from typing import Any

os.environ["TRITON_INTERPRET"] = "1"

import numpy as np
import triton
import triton.language as tl
from triton.runtime import interpreter, jit

from . import interpreter_language, triton_launch, user_code
from .guarded_memory import FaultError, Memory
from .interpreter_language import builder, semantic
from .launch import Json
from .unknown import Unknown

interpreter_language.install()
np.seterr(all="ignore")  # a GPU overflows in silence


def resolve(request: Json) -> Json:
    bound = triton_launch.bind(request)
    package, files = triton_launch.dependencies(request)
    return {"specialization": package + triton_launch.host_code(request, bound), "autotuned": bound.autotuned, **files}


def build(request: Json) -> Json:
    """The object is the code that will run, so that results share one only if they share that."""
    triton_launch.bind(request)
    package, files = triton_launch.dependencies(request)
    stated = {"entry": request["entry"], "flags": request["flags"]}
    paths = [Path(name) for name in (*sorted({request["file"], *files["sources"]}), *sorted(files["host_files"]))]
    texts = [path.read_bytes() for path in paths if path.is_file() and not (package and path.is_absolute())]
    Path(request["output"], "object").write_bytes(b"\n".join([f"# {stated} {package}".encode(), *texts]))
    return {"symbol": request["entry"], "extension": "py", "metadata": stated}


def _value(value: Any, annotation: str = "") -> Any:
    """An argument, with the type that Triton's binder would give it."""
    if isinstance(value, tuple):
        return interpreter._tuple_create(value, map(_value, value))
    if isinstance(value, tl.constexpr):
        return value.value
    if isinstance(value, bool | int | float):
        is_scalar_type = annotation in jit.type_canonicalisation_dict.values()
        name = annotation if is_scalar_type else "u1" if isinstance(value, bool) else jit.mangle_type(value)
        return semantic.scalar_constant(value, tl.str_to_ty(name, None))
    return interpreter._implicit_cvt(value)


def _launch(kernel: Any, values: dict[str, Any], grid: list[int]) -> None:
    arguments = {}
    for name, parameter in inspect.signature(kernel.fn).parameters.items():
        value, annotation = values.get(name, parameter.default), jit._normalize_ty(parameter.annotation)
        arguments[name] = (
            tl.core._unwrap_if_constexpr(value) if "constexpr" in annotation else _value(value, annotation)
        )
    function = kernel.rewrite()
    sizes = [*grid, 1, 1, 1][:3]
    builder.set_grid_dim(*sizes)
    builder.warps = values.get("num_warps", 4)
    builder.heed_assertions(bool(values.get("debug", kernel.kwargs.get("debug"))))
    for z, y, x in itertools.product(*map(range, reversed(sizes))):
        builder.set_grid_idx(x, y, z)
        function(**arguments)


def run(request: Json) -> Json | None:
    """A failure, or None."""
    bound = triton_launch.bind(request)
    builder.memory = Memory(request["buffers"])
    try:
        _launch(bound.kernel, bound.values, request["launch"]["grid"])
    except FaultError as error:
        program = f", in program {builder.grid_idx}"
        return {
            "status": "out_of_bounds",
            "reason": user_code.relative(f"{user_code.last_place(error)}{error}{program}"),
        }
    except NotImplementedError as error:
        reason = f"{user_code.last_place(error)}the interpreter lacks this: {str(error).partition(' not supported')[0]}"
        return {"status": "not_run", "reason": user_code.relative(reason)}
    finally:
        builder.memory = Memory({})
        interpreter.InterpretedFunction.rewritten_fn.clear()
    return None


def _sound() -> None:
    tl.device_assert(tl.sum(tl.arange(0, 4)) == 6)


def check(_request: Json) -> Json:
    """Runs a kernel that is known to be right."""
    _launch(triton.jit(_sound), {"debug": True}, [1])
    return {}


def _explain(error: BaseException) -> str:
    if isinstance(error, NameError):
        for function in triton_launch.loaded_functions():
            if unknown := triton_launch.unknown_behind(error, function.fn.__globals__):
                return f"{user_code.last_place(error)}{unknown}"
    return (user_code.last_place(error) if isinstance(error, Unknown) else "") + user_code.explain(error)


def failure(error: BaseException) -> Json:
    return user_code.failure(error, _explain)
