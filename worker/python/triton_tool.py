"""Compiles Triton kernels without a GPU. Triton's own binder specializes each launch, on stand-ins for its tensors."""

import ast
import importlib.util
import math
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

os.environ["TRITON_DISABLE_LINE_INFO"] = "1"  # with it, an object depends on its source's path and mtime

import triton
import triton.language as tl
from triton.backends.amd.compiler import HIPBackend
from triton.backends.compiler import GPUTarget
from triton.compiler.errors import CompilationError
from triton.runtime import jit

from . import user_code
from .launch import TORCH_DTYPES, Json, arguments
from .user_code import UserError

_SPELLINGS = {
    "fp8e4m3": "float8e4nv",
    "fp8e5m2": "float8e5",
    "fp8e4m3fnuz": "float8e4b8",
    "fp8e5m2fnuz": "float8e5b16",
    "bool": "int1",
}
_LAUNCH_METADATA = (
    *("num_warps", "num_ctas", "num_stages", "warp_size", "shared", "tmem_size", "launch_cooperative_grid"),
    *("launch_pdl", "global_scratch_size", "global_scratch_align", "profile_scratch_size", "profile_scratch_align"),
)


def _dtype(name: str) -> Any:
    return getattr(tl, _SPELLINGS.get(name, TORCH_DTYPES[name]))


@dataclass
class _Tensor:
    """What the binder asks of a tensor that an allocator has just returned."""

    dtype: Any
    size: int

    def data_ptr(self) -> int:
        return 1 << 20

    def ptr_range(self) -> int:
        return self.size


@dataclass
class _Driver:
    """Has no device, only a target. Triton keeps one binder for each device, so the target stands for that too."""

    target: str

    def get_current_device(self) -> str:
        return self.target

    def get_current_stream(self, _device: str) -> int:
        return 0

    def get_current_target(self) -> Any:
        if self.target.startswith("sm_"):
            return GPUTarget("cuda", int(self.target.removeprefix("sm_").rstrip("af")), 32)
        return GPUTarget("hip", self.target, 64 if self.target.startswith("gfx9") else 32)


class _Absent(ModuleType):
    """Lets a file mention torch in its host code, and fails as soon as a kernel would depend on it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return type(name, (), {"__init__": self._refuse})

    def _refuse(self, *_args: Any, **_kwargs: Any) -> None:
        raise ModuleNotFoundError("importing this file runs torch, which is not installed; run `ops/setup --full`")


# Triton's own version imports torch before it looks at ptr_range.
HIPBackend.is_within_2gb = staticmethod(lambda tensor: tensor.ptr_range() < 2**31)
if importlib.util.find_spec("torch") is None:
    sys.modules["torch"] = _Absent("torch")


def _stand_in(tensor: Json) -> _Tensor:
    dtype, shape, strides = _dtype(tensor["dtype"]), tensor["shape"], tensor["strides"]
    extent = math.prod(shape)
    if strides and extent:
        extent = 1 + sum((length - 1) * stride for length, stride in zip(shape, strides, strict=True))
    return _Tensor(dtype, extent * max(1, dtype.primitive_bitwidth // 8))


def _option(flag: str) -> tuple[str, Any]:
    name, equals, text = flag.partition("=")
    if not equals or not name.isidentifier():
        raise UserError(f"`{flag}` is not a Triton option; write one as in `waves_per_eu=2`")
    try:
        return name, ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return name, {"true": True, "false": False}.get(text, text)


def _prepare(request: Json) -> tuple[Any, dict[str, Any]]:
    """The kernel, and the keyword arguments of its launch."""
    triton.runtime.driver.set_active(_Driver(request["target"]))
    kernel, launch = user_code.load_entry(request), request["launch"]
    if not isinstance(kernel, jit.JITFunction):
        wrapped = isinstance(kernel, jit.KernelInterface)
        hint = "; name the function that it wraps, as in `plain = tuned.fn`" if wrapped else ""
        raise UserError(f"`{request['entry']}` is not a plain @triton.jit function{hint}")
    values = arguments(launch, {tensor["name"]: _stand_in(tensor) for tensor in launch["tensors"]}, _dtype)
    options = {name: launch[name] for name in ("num_warps", "num_stages") if launch[name] is not None}
    problems = [f"`{name}` is not a parameter" for name in values if name not in kernel.arg_names]
    values = options | dict(map(_option, request["flags"])) | values
    problems += [f"`{p.name}` is missing" for p in kernel.params if p.name not in values and not p.has_default]
    if problems:
        raise UserError(
            f"the launch does not fit {kernel.__name__}({', '.join(kernel.arg_names)}): {', '.join(problems)}"
        )
    return kernel, values


def resolve(request: Json) -> Json:
    kernel, values = _prepare(request)
    keys: list[str] = []

    def intercept(*, key: str, **_details: Any) -> bool:
        keys.append(key)
        return True  # tells Triton not to compile

    triton.knobs.runtime.jit_cache_hook = intercept
    try:
        kernel.warmup(grid=(1,), **dict(sorted(values.items())))
    finally:
        triton.knobs.runtime.jit_cache_hook = None
    # Triton's hash of the function also covers helpers that come from installed packages.
    return {"specialization": f"{keys[0]} {kernel.cache_key}", **user_code.dependencies("triton")}


def build(request: Json) -> Json:
    kernel, values = _prepare(request)
    output = Path(request["output"])
    triton.knobs.cache.dir = str(output / "cache")
    compiled = kernel.warmup(grid=(1,), **values)
    (output / "object").write_bytes(compiled.kernel)
    known = compiled.metadata._asdict()
    return {
        "symbol": compiled.name,
        "extension": "cubin" if "cubin" in compiled.asm else "hsaco",
        "metadata": {"signature": compiled.src.signature}
        | {name: known[name] for name in _LAUNCH_METADATA if name in known},
    }


def _sound(y: tl.tensor) -> None:
    tl.store(y, 1.0)


def check(request: Json) -> Json:
    """Builds a kernel that is known to be right."""
    triton.runtime.driver.set_active(_Driver(request["target"]))
    triton.knobs.cache.dir = request["output"]
    triton.jit(_sound).warmup(_Tensor(tl.float32, 4), grid=(1,))
    return {}


def explain(error: BaseException) -> str:
    """Triton counts lines from the function's `def`; users count them from the top of their file."""
    functions = [
        value
        for module in user_code.shipped_modules().values()
        for value in vars(module).values()
        if isinstance(value, jit.JITFunction)
    ]
    place, innermost = "", error
    while isinstance(innermost, CompilationError):
        for function in functions:
            if function.src == innermost.src:
                file, first_line = jit.get_jit_fn_file_line(function)
                place = f"{file}:{first_line + getattr(innermost.node, 'lineno', 1) - 1}: "
        if innermost.__cause__ is None:
            return f"{place}{innermost.error_message or type(innermost).__name__}"
        innermost = innermost.__cause__
    return place + user_code.explain(innermost)
