"""Launches as common/json.h writes them."""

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


def arguments(launch: Json, tensors: dict[str, Any], dtype: Callable[[str], Any]) -> dict[str, Any]:
    """The value of each argument, given those of the tensors and a way to spell a dtype."""

    def value_of(arg: Json) -> Any:
        value = arg["value"]
        if arg["kind"] == "tensor":
            return tensors[arg["tensor"]]
        if isinstance(value, dict):
            return dtype(value["dtype"]) if "dtype" in value else float(value["float"])
        return value

    return {arg["name"]: value_of(arg) for arg in launch["args"]}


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
