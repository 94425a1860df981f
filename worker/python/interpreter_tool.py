"""Runs Triton kernels in Triton's interpreter, on the buffers of worker/backends/interpreter.cpp."""

import contextlib
import os
from pathlib import Path
from typing import Any

os.environ["TRITON_INTERPRET"] = "1"

import numpy as np
import triton
import triton.language as tl
from triton.runtime import interpreter

from . import interpreter_language, triton_launch, user_code, without_torch
from .guarded_memory import FaultError, Memory, own_buffer
from .interpreter_language import builder
from .interpreter_launch import failure_for, launch
from .launch import Json
from .stand_ins import Tensor
from .unknown import Unknown

without_torch.prepare_binder()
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
    builder.memory, builder.sanitizer_pass = Memory(request["buffers"]), request["sanitizer_pass"]
    try:
        launch(bound.kernel, bound.values, request["launch"]["grid"])
    except (FaultError, NotImplementedError) as error:
        return failure_for(error, user_code.relative(user_code.last_place(error)))
    finally:
        builder.memory, builder.sanitizer_pass = Memory({}), 0
        interpreter.InterpretedFunction.rewritten_fn.clear()
    return None


def _sound(x: Any, y: Any, n: int) -> None:
    at = tl.arange(0, 16)
    total = tl.zeros((16, 16), tl.float32)
    for i in range(2):
        tile = tl.load(x + at[:, None] * 16 + at[None, :], at[:, None] < n, 0.0).to(tl.bfloat16)
        total += tl.dot(tile, tile) * (i + 1)
    tl.store(y + at, tl.sum(total, 1), at < n)


def check(_request: Json) -> Json:
    """A kernel that is known to be right must give its known output, and a stray write must be found."""
    arrays = {"x": np.arange(256, dtype=np.float32) % 5, "y": np.zeros(12, np.float32)}
    values = {name: Tensor(tl.float32, array.shape, address=array.ctypes.data) for name, array in arrays.items()}
    builder.memory = Memory({name: own_buffer(array.ctypes.data, array.nbytes) for name, array in arrays.items()})
    try:
        launch(triton.jit(_sound), values | {"n": 12}, [1])
        tile = arrays["x"].reshape(16, 16) * (np.arange(16) < 12)[:, None]
        if not np.array_equal(arrays["y"], (3 * tile @ tile).sum(1)[:12]):
            raise user_code.UserError("the interpreter gives a wrong output")
        with contextlib.suppress(FaultError):
            launch(triton.jit(_sound), values | {"n": 13}, [1])
            raise user_code.UserError("the interpreter lets a stray write pass")
    finally:
        builder.memory = Memory({})
    return {}


def warm_up() -> None:
    check({})


def _explain(error: BaseException) -> str:
    if isinstance(error, NameError):
        for function in triton_launch.loaded_functions():
            if unknown := triton_launch.unknown_behind(error, function.fn.__globals__):
                return f"{user_code.last_place(error)}{unknown}"
    return (user_code.last_place(error) if isinstance(error, Unknown) else "") + user_code.explain(error)


def failure(error: BaseException) -> Json:
    return user_code.failure(error, _explain)
