"""Writes an inventory from functions and example tensors, and runs it."""

import hashlib
import inspect
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ._programs import InputError, environment, path_of
from ._report import Report
from ._sweeps import run

Function = Callable[..., Any]
Row = dict[str, Any]

_DTYPES = {
    **{f"float{bits}": f"fp{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"u{bits}" for bits in (8, 16, 32, 64)},
    "bfloat16": "bf16",
    "bool": "bool",
    "float8_e4m3fn": "fp8e4m3",
    "float8_e5m2": "fp8e5m2",
    "float8_e4m3fnuz": "fp8e4m3fnuz",
    "float8_e5m2fnuz": "fp8e5m2fnuz",
}


def _dtype(dtype: object, owner: str) -> str:
    if name := _DTYPES.get(str(dtype).removeprefix("torch.")):
        return name
    raise InputError(f"{owner} is {dtype}, which ksweep has no dtype for")


def _tensor(name: str, tensor: Any, folder: Path) -> Row:
    """Integers are often indices, so they keep their values. Floats are drawn, from 0 to 1 if none is negative."""
    import numpy

    arg: Row = {"name": name, "dtype": _dtype(tensor.dtype, f"`{name}`"), "shape": list(tensor.shape), "access": "in"}
    if not tensor.is_contiguous():
        arg["strides"] = list(tensor.stride())
    if tensor.is_meta or tensor.numel() == 0:
        return arg
    if tensor.is_floating_point():
        has_negatives = bool((tensor.float() if tensor.itemsize == 1 else tensor).min() < 0)
        return arg if has_negatives else arg | {"init": "rand"}
    values = tensor.cpu().contiguous().numpy()
    path = folder / f"{hashlib.sha256(repr((values.dtype, values.shape)).encode() + values.tobytes()).hexdigest()}.npy"
    numpy.save(path, values)
    return arg | {"init": {"file": str(path)}}


def _arg(name: str, value: Any, folder: Path) -> Row:
    import torch

    if not isinstance(name, str) or not name.isidentifier():
        raise InputError(f"inputs: {name!r} cannot name an argument")
    if isinstance(value, torch.Tensor):
        return _tensor(name, value.detach(), folder)
    if isinstance(value, torch.dtype):
        return {"name": name, "kind": "constexpr", "expr": _dtype(value, f"`{name}`")}
    if isinstance(value, bool | int | float | str | None):
        return {"name": name, "value": value} | ({"kind": "constexpr"} if isinstance(value, str) else {})
    if isinstance(value, tuple | list):
        return {"name": name, "tuple": [_arg(f"{name}_{i}", member, folder) for i, member in enumerate(value)]}
    raise InputError(f"inputs: `{name}` is a {type(value).__name__}; give tensors, numbers, strings, dtypes and tuples")


def _with_gradient(examples: Mapping[str, Any]) -> list[str]:
    return [name for name, value in examples.items() if getattr(value, "requires_grad", False)]


def _name_of(function: Function) -> str:
    name = getattr(inspect.unwrap(function), "__name__", type(function).__name__)
    return name if name.isidentifier() else "function"


def _outputs(function: Function, source: Path, examples: Mapping[str, Any]) -> Row:
    """What a call returns and changes. A function that was written for a GPU is asked under `ksweep capture`."""
    from . import _shipped

    try:
        return _shipped.outputs_of(
            _shipped.by_name(function, list(examples), _with_gradient(examples)), examples, "meta"
        )
    except Exception:
        import torch

        torch.save(dict(examples), source.with_name("examples.pt"))
    script = f"import {source.stem} as m; m.write_outputs(m.function)"
    capture = [str(path_of("ksweep")), "capture", "--target=sm_90", "--skip-launches", "--force", "--out=captured"]
    (answer := source.with_name("outputs.json")).unlink(missing_ok=True)
    done = subprocess.run(
        [*capture, "--", sys.executable, "-c", script],
        cwd=source.parent,
        env=environment(),
        capture_output=True,
        text=True,
        check=False,
    )
    if not answer.exists():
        said = "".join(line for line in done.stderr.splitlines(keepends=True) if not line.startswith("ksweep: "))
        raise InputError(f"`{_name_of(function)}` fails on the example inputs:\n{said.strip()}")
    return dict(json.loads(answer.read_text()))


def _launch(function: Function, source: Path, examples: Mapping[str, Any], inout: Sequence[str]) -> Row:
    args = [_arg(name, value, source.parent) for name, value in examples.items()]
    found = _outputs(function, source, examples)
    found["changed"] += inout
    for arg in args:
        arg |= {"access": "inout"} if arg["name"] in found["changed"] else {}
    if not found["returned"] and not found["changed"]:
        raise InputError(f"`{_name_of(function)}` returns no tensor, and changes none")
    for position, (shape, dtype) in enumerate(found["returned"]):
        name = f"output_{position}" if len(found["returned"]) > 1 else "output"
        args.append({"name": name, "dtype": _dtype(dtype, f"`{name}`"), "shape": shape, "access": "out"})
    return {"launch": {"args": args}}


def compare(
    functions: Mapping[str, Function],
    inputs: Mapping[str, Mapping[str, Any]],
    reference: Function | None = None,
    targets: Sequence[str] | None = None,
    until: str | None = None,
    *,
    inout: Sequence[str] = (),
    name: str | None = None,
    spec: Mapping[str, Any] | None = None,
    **options: Any,
) -> Report:
    """Sweeps functions of torch tensors, with every config of their autotuners. The first is the baseline.

    `inputs` has the arguments of each scenario. Example tensors give their shapes, strides and dtypes. `reference` is a
    torch function, which runs in FP64. `inout` names the inputs that Triton kernels change. `spec` has further keys of
    a kernel, such as `tolerance` or `timing`. The other keywords are those of `run`.
    """
    from . import _pickling

    if not isinstance(functions, Mapping) or not functions or not all(map(callable, functions.values())):
        raise InputError('give the functions by name, as in {"eager": f, "mine": g}')
    if (
        not isinstance(inputs, Mapping)
        or not inputs
        or not all(isinstance(given, Mapping) for given in inputs.values())
    ):
        raise InputError('give the inputs by scenario, as in {"small": {"x": x}}')
    names = list(next(iter(inputs.values())))
    if other := next((scenario for scenario, given in inputs.items() if set(given) != set(names)), None):
        raise InputError(f"inputs: `{other}` must have the same arguments as the first scenario: {', '.join(names)}")
    if strange := set(inout) - set(names):
        raise InputError(f"inout: there is no input `{min(strange)}`")
    if jitted := next((label for label, function in functions.items() if hasattr(function, "arg_names")), None):
        raise InputError(f"`{jitted}` is a Triton kernel; give the function that launches it")
    if len({frozenset(_with_gradient(given)) for given in inputs.values()}) > 1:
        raise InputError("inputs: the same arguments must require gradients in every scenario")
    first, with_gradient = next(iter(functions.values())), _with_gradient(next(iter(inputs.values())))
    with tempfile.TemporaryDirectory() as folder:

        def source_of(stem: str, function: Function) -> Path:
            (path := Path(folder, f"{stem}.py")).write_text(
                _pickling.module_for(function, names, with_gradient), "utf-8"
            )
            return path

        sources = {label: source_of(f"function_{i}", function) for i, (label, function) in enumerate(functions.items())}
        shapes_from = source_of("reference", reference) if reference else next(iter(sources.values()))
        kernel: Row = {
            "kernel": name or next((own for own in map(_name_of, functions.values()) if own != "function"), "function"),
            "language": "python",
            "entry": "function",
            "variants": {label: {"source": path} for label, path in sources.items()},
            "scenarios": {
                label: _launch(reference or first, shapes_from, {key: given[key] for key in names}, inout)
                for label, given in inputs.items()
            },
        }
        if reference:
            kernel["oracle"] = {"source": shapes_from, "language": "torch"}
        return run({"kernels": [kernel | dict(spec or {})]}, targets, until, **options)
