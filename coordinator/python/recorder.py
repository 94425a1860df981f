"""Runs as `sitecustomize` in each Python process that `ksweep capture` watches, and notes launches beside itself.

It runs in whatever Python the program uses, and no fault of its own may reach the program. Under `--target` it also
loads capture_gpu.py.
"""

from __future__ import annotations

import ast
import contextlib
import functools
import hashlib
import importlib.machinery
import importlib.util
import inspect
import json
import math
import os
import sys
import textwrap
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

MOST_SCENARIOS = 1000  # of one kernel
MOST_VALUES = 1 << 20  # of an integer tensor whose values are kept

_FOLDER = Path(__file__).parent
_STAND_IN = json.loads(path.read_text()) if (path := _FOLDER / "stand-in").exists() else None
_seen: set[str] = set()
_scenarios: Counter[str] = Counter()
_thread = threading.local()


def _is_a(value: Any, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(value).__mro__)


def _python_function(value: Any) -> Any:
    """The one inside a `triton.jit`, or None."""
    while _is_a(value, "KernelInterface"):
        value = value.fn
        if inspect.isfunction(value):
            return value
    return None


def _place(function: Any) -> dict[str, str]:
    name = function.__qualname__.replace(".<locals>", "")
    return {"file": os.path.abspath(function.__code__.co_filename), "module": function.__module__, "name": name}


def _name_in_triton(value: Any) -> str | None:
    """Of a library of math functions, or one of those. Programs pick them by what is installed."""
    for library in ("math", "extra.libdevice", "extra.cuda.libdevice", "extra.hip.libdevice"):
        if module := sys.modules.get(f"triton.language.{library}"):
            members = {"": module} | {f".{name}": member for name, member in vars(module).items() if callable(member)}
            if found := [f"tl.{library}{name}" for name, member in members.items() if member is value]:
                return found[0]
    return None


def _expression(value: Any) -> str | None:
    """As `globals` takes it."""
    if _is_a(value, "constexpr"):
        inner = _expression(value.value)
        return inner and f"tl.constexpr({inner})"
    if _is_a(value, "dtype") and hasattr(value, "codegen_name"):
        return f"tl.{value.codegen_name()}"
    if type(value) is tuple and None not in (members := [_expression(member) for member in value]):
        return f"({''.join(f'{member}, ' for member in members)})"
    if type(value) is float and not math.isfinite(value):
        return f"float('{value}')"
    return repr(value) if value is None or type(value) in (bool, int, float, str) else _name_in_triton(value)


@functools.cache
def _reached(function: Any) -> tuple[list[tuple[str, str, str]], bool]:
    """The file, name and value of each constant that it or a helper reads, and whether any has an atomic."""
    constants, has_atomics, functions = set(), False, [function]
    for current in functions:
        closure = inspect.getclosurevars(current).nonlocals
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(current))).body[0]):
            if isinstance(node, ast.FunctionDef):
                node.decorator_list, node.args.defaults = [], []  # the launch has what these gave
            if not isinstance(node, (ast.Name, ast.Attribute)):
                continue
            *owners, name = ast.unparse(node).split(".")
            has_atomics |= name.startswith("atomic_")
            names = current.__globals__ | closure
            for owner in owners:
                names = vars(names[owner]) if isinstance(names.get(owner), ModuleType) else {}
            if name not in names or names.get("__name__", "").partition(".")[0] == "triton":
                continue
            if helper := _python_function(names[name]):
                functions += [] if helper in functions else [helper]
            elif expression := _expression(names[name]):
                is_closed = name in closure and not owners
                constants.add(("" if is_closed else os.path.abspath(names["__file__"]), name, expression))
    return sorted(constants), has_atomics


class _Launch:
    def __init__(self) -> None:
        self.tensors: list[tuple[Any, dict[str, Any]]] = []
        self.functions: list[Any] = []

    def describe(self, value: Any) -> dict[str, Any]:
        if _is_a(value, "constexpr"):
            return self.describe(value.value) | {"is_constexpr": True}
        if _is_a(value, "TensorDescriptor") and not hasattr(value, "layout"):
            layout = {"shape": list(value.shape), "strides": list(value.strides)}
            block = {"block_shape": list(value.block_shape), "padding": getattr(value, "padding", "zero")}
            return self.describe(value.base) | layout | block
        if hasattr(value, "data_ptr"):
            address = value.data_ptr()
            earlier = next((i for i, (other, _) in enumerate(self.tensors) if other.data_ptr() == address), None)
            found = {"dtype": str(value.dtype), "shape": list(value.shape), "strides": list(value.stride())}
            self.tensors.append((value, found))
            return found | {
                "number": len(self.tensors) - 1,
                "same_address_as": earlier,
                "is_aligned": address % 16 == 0,
            }
        if isinstance(value, tuple):
            return {"tuple": [self.describe(member) for member in value], "fields": getattr(value, "_fields", None)}
        if function := _python_function(value):
            self.functions.append(function)
            return {"function": _place(function)}
        if _is_a(value, "dtype"):
            return {"type": str(value)}
        if value is None or isinstance(value, (bool, int, float, str)):
            return {"value": value}
        raise TypeError(f"a spec cannot state an argument of type {type(value).__name__}")

    def contents(self) -> list[dict[str, Any]]:
        """For each tensor. Reading one from a GPU would break a graph that is being captured."""
        torch = sys.modules.get("torch")
        is_capturing = torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing()
        found: list[dict[str, Any]] = []
        for tensor, facts in self.tensors:
            found.append({"address": tensor.data_ptr()})
            if is_capturing or not ("int" in facts["dtype"] or "bool" in facts["dtype"]):
                continue
            with contextlib.suppress(AttributeError, RuntimeError):  # not every kind of tensor can tell
                if math.prod(facts["shape"]) <= MOST_VALUES:
                    found[-1]["values"] = tensor.flatten().tolist()
                else:
                    found[-1]["range"] = [int(tensor.min()), int(tensor.max()) + 1]
        return found


def _target(kernel: Any) -> str:
    if _STAND_IN:
        return str(_STAND_IN["target"])
    if _is_a(kernel, "InterpretedFunction"):
        return "interpreter"
    target = sys.modules["triton"].runtime.driver.active.get_current_target()
    return f"sm_{target.arch}" if target.backend == "cuda" else str(target.arch)


def _record(
    kernel: Any, given: tuple[Any, ...], named: dict[str, Any], grid: Any, configs: Any = ()
) -> dict[str, Any] | None:
    """Nothing if it repeats one."""
    signature = inspect.signature(kernel.fn)
    bound = signature.bind(*given, **{name: value for name, value in named.items() if name in signature.parameters})
    bound.apply_defaults()
    launch = _Launch()
    record: dict[str, Any] = {
        "kernel": _place(kernel.fn),
        "target": _target(kernel),
        "grid": [int(size) for size in (grid(dict(bound.arguments)) if callable(grid) else grid)],
        "args": {name: launch.describe(value) for name, value in bound.arguments.items()},
        "options": {name: repr(value) for name, value in named.items() if name not in signature.parameters},
        "configs": list(configs),
    }
    reached = [_reached(function) for function in (kernel.fn, *launch.functions)]
    record["constants"] = sorted({constant for constants, _ in reached for constant in constants})
    record["has_atomics"] = any(has_atomics for _, has_atomics in reached)
    key = hashlib.sha256(json.dumps(record).encode()).hexdigest()
    if key in _seen or 0 in record["grid"]:
        return None
    if _scenarios[str(record["kernel"])] >= MOST_SCENARIOS:
        raise OverflowError(f"it has more than {MOST_SCENARIOS} different launches")
    return record | {"key": key, "contents": launch.contents(), "path": [os.path.abspath(p) for p in sys.path]}


def _save(record: dict[str, Any]) -> None:
    path = _FOLDER / f"{record['key']}.json"
    if record["key"] not in _seen and not path.exists():
        draft = _FOLDER / f"{os.getpid()}-{threading.get_ident()}.draft"
        draft.write_text(json.dumps(record | {"time": time.time()}))
        draft.replace(path)
    _seen.add(record["key"])
    _scenarios[str(record.get("kernel"))] += 1


@contextlib.contextmanager
def _noting(kernel: Any, *launch: Any) -> Iterator[None]:
    """Reads a launch before it can change its tensors, and keeps it only if it succeeds."""
    try:
        record = _record(kernel, *launch)
    except Exception as error:
        problem = f"a launch of `{kernel.fn.__name__}` is left out: {error}"
        record = {"key": hashlib.sha256(problem.encode()).hexdigest(), "problem": problem}
    yield
    with contextlib.suppress(OSError), open(_FOLDER / "launches", "ab", buffering=0) as tally:
        tally.write(b".")
        if record:
            _save(record)


def _watch_launches(kind: Any) -> None:
    stock = kind.run

    @functools.wraps(stock)
    def run(self: Any, *given: Any, grid: Any, warmup: bool, **named: Any) -> Any:
        is_real = not warmup and not getattr(_thread, "is_tuning", False)
        with _noting(self, given, named, grid) if is_real else contextlib.nullcontext():
            return stock(self, *given, grid=grid, warmup=warmup, **named)

    kind.run = run


def _ignore_trials(kind: Any) -> None:
    stock = kind._bench

    @functools.wraps(stock)
    def bench(*given: Any, **named: Any) -> Any:
        _thread.is_tuning = True
        try:
            return stock(*given, **named)
        finally:
            _thread.is_tuning = False

    kind._bench = bench


@functools.cache
def _gpu() -> Any:
    module = importlib.import_module("ksweep_tools.capture_gpu")
    return module.CapturedGpu(_STAND_IN, lambda kernel, *launch: _noting(kernel, (), *launch))


def _stand_in_for_triton(_module: ModuleType) -> None:
    importlib.import_module("torch")
    _gpu().add_triton()


_PATCHES: dict[str, Callable[[Any], Any]] = (
    {"torch": lambda _module: _gpu(), "triton": _stand_in_for_triton}
    if _STAND_IN
    else {
        "triton.runtime.jit": lambda module: _watch_launches(module.JITFunction),
        "triton.runtime.interpreter": lambda module: _watch_launches(module.InterpretedFunction),
        "triton.runtime.autotuner": lambda module: _ignore_trials(module.Autotuner),
    }
)


class _Finder:
    """Patches Triton's modules as they are imported, so that a process that never imports them pays nothing."""

    def find_spec(self, name: str, path: Any = None, _target: Any = None, /) -> Any:
        spec: Any = importlib.machinery.PathFinder.find_spec(name, path) if name in _PATCHES else None
        if spec:
            stock = spec.loader.exec_module

            def exec_module(module: ModuleType) -> None:
                stock(module)
                with contextlib.nullcontext() if _STAND_IN else contextlib.suppress(AttributeError):
                    _PATCHES[name](module)

            spec.loader.exec_module = exec_module
        return spec


def _run_hidden_sitecustomize() -> None:
    spec = importlib.machinery.PathFinder.find_spec(__name__, [path for path in sys.path if path != str(_FOLDER)])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, _Finder())
    _run_hidden_sitecustomize()
