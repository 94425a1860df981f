"""Runs Triton kernels in Triton's interpreter, on the buffers of worker/backends/interpreter.cpp."""

import os
from pathlib import Path

os.environ["TRITON_INTERPRET"] = "1"

import numpy as np
import triton
import triton.language as tl
from triton.runtime import interpreter

from . import interpreter_language, triton_launch, user_code
from .guarded_memory import FaultError, Memory
from .interpreter_language import builder
from .interpreter_launch import failure_for, launch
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


def run(request: Json) -> Json | None:
    """A failure, or None."""
    bound = triton_launch.bind(request)
    builder.memory = Memory(request["buffers"])
    try:
        launch(bound.kernel, bound.values, request["launch"]["grid"])
    except (FaultError, NotImplementedError) as error:
        return failure_for(error, user_code.relative(user_code.last_place(error)))
    finally:
        builder.memory = Memory({})
        interpreter.InterpretedFunction.rewritten_fn.clear()
    return None


def _sound() -> None:
    tl.device_assert(tl.sum(tl.arange(0, 4)) == 6)


def check(_request: Json) -> Json:
    """Runs a kernel that is known to be right."""
    launch(triton.jit(_sound), {"debug": True}, [1])
    return {}


def _explain(error: BaseException) -> str:
    if isinstance(error, NameError):
        for function in triton_launch.loaded_functions():
            if unknown := triton_launch.unknown_behind(error, function.fn.__globals__):
                return f"{user_code.last_place(error)}{unknown}"
    return (user_code.last_place(error) if isinstance(error, Unknown) else "") + user_code.explain(error)


def failure(error: BaseException) -> Json:
    return user_code.failure(error, _explain)
