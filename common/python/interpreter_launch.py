"""Runs one launch in the interpreter, once interpreter_language.install() has been called."""

import inspect
import itertools
from collections.abc import Sequence
from typing import Any

import triton.language as tl
from triton.runtime import interpreter, jit

from . import triton_release
from .guarded_memory import FaultError
from .interpreter_language import builder, semantic
from .interpreter_sanitizer import RaceError, Sanitizer
from .launch import Json


def _value(value: Any, annotation: str = "") -> Any:
    """An argument, with the type that Triton's binder would give it."""
    if isinstance(value, tuple):
        return triton_release.tuple_like(value, map(_value, value))
    if isinstance(value, tl.constexpr):
        return value.value
    if isinstance(value, bool | int | float):
        is_scalar_type = annotation in jit.type_canonicalisation_dict.values()
        name = annotation if is_scalar_type else "u1" if isinstance(value, bool) else jit.mangle_type(value)
        return semantic.scalar_constant(value, triton_release.type_named(name))
    return interpreter._implicit_cvt(value)


def launch(kernel: Any, values: dict[str, Any], grid: Sequence[int]) -> None:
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
    builder.heed_assertions(bool(values.get("debug", triton_release.asks_for_debug(kernel))))
    builder.sanitizer = Sanitizer(builder.memory, builder.sanitizer_pass) if builder.sanitizer_pass else None
    for z, y, x in itertools.product(*map(range, reversed(sizes))):
        builder.set_grid_idx(x, y, z)
        if builder.sanitizer:
            builder.sanitizer.begin((x, y, z))
        function(**arguments)
    builder.sanitizer = None


def failure_for(error: FaultError | NotImplementedError, place: str) -> Json:
    if isinstance(error, RaceError):
        return {"status": "data_race", "reason": f"{place}{error}"}
    if isinstance(error, FaultError):
        return {"status": "out_of_bounds", "reason": f"{place}{error}, in program {builder.grid_idx}"}
    return {
        "status": "not_run",
        "reason": f"{place}the interpreter lacks this: {str(error).partition(' not supported')[0]}",
    }
