"""Launches as common/codec writes a LaunchWithTensors."""

import collections
import inspect
from collections.abc import Callable
from typing import Any

from .user_code import UserError

Json = dict[str, Any]

TORCH_DTYPES = {
    "fp64": "float64",
    "fp32": "float32",
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp8e4m3": "float8_e4m3fn",
    "fp8e5m2": "float8_e5m2",
    "fp8e4m3fnuz": "float8_e4m3fnuz",
    "fp8e5m2fnuz": "float8_e5m2fnuz",
    "bool": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def stored(value: Any) -> Any:
    """A number, a string or None, as a Value of common/model."""
    return {"float": repr(value)} if isinstance(value, float) else value


def loaded(value: Any, dtype: Callable[[str], Any]) -> Any:
    """A Value of common/model, given a way to spell a dtype."""
    if not isinstance(value, dict):
        return value
    return dtype(value["dtype"]) if "dtype" in value else float(value["float"])


def bindings(values: dict[str, Any]) -> list[Json]:
    """What is no such value is given as text."""
    plain = {name: v if isinstance(v, bool | int | float | str | None) else str(v) for name, v in values.items()}
    return [{"name": name, "value": stored(value)} for name, value in plain.items()]


def arguments(
    launch: Json,
    tensors: dict[str, Any],
    dtype: Callable[[str], Any],
    refine: Callable[[Json, Any], Any] = lambda _arg, value: value,
) -> dict[str, Any]:
    """The value of each argument and each member of a tuple, given those of the tensors and a way to spell a dtype."""
    values: dict[str, Any] = {}
    members: dict[str, list[Any]] = collections.defaultdict(list)
    for arg in reversed(launch["args"]):  # members follow their tuple
        value = arg["value"]
        if arg["kind"] == "tensor":
            value = tensors[arg["tensor"]]
        elif arg["kind"] == "tuple":
            items = members[arg["name"]][::-1]
            value = collections.namedtuple(arg["name"], value)(*items) if value else tuple(items)
        else:
            value = loaded(value, dtype)
        values[arg["name"]] = refine(arg, value)
        members[arg["parent"]].append(values[arg["name"]])
    return dict(reversed(values.items()))


def named_by(function: Callable[..., Any], available: dict[str, Any]) -> dict[str, Any]:
    """Those of the values that the function has a parameter for."""
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    for parameter in named:
        if parameter.name not in available and parameter.default is parameter.empty:
            raise UserError(f"it takes `{parameter.name}`, but the launch has only: {', '.join(available)}")
    if any(p.kind is p.VAR_KEYWORD for p in parameters):
        return available
    return {p.name: available[p.name] for p in named if p.name in available}
