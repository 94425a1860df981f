"""Turns a function of a script or a notebook into the text of a module that a worker can import.

What is installed in the environment goes by name, so a worker needs it too. All else goes by value.
"""

import base64
import contextlib
import functools
import inspect
import io
import linecache
import marshal
import operator
import pkgutil
import sys
import sysconfig
from collections.abc import Callable
from types import ModuleType
from typing import Any

import cloudpickle
import torch

from . import _shipped
from ._programs import InputError

_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_KERNEL_CLASSES = {"KernelInterface", "InterpretedFunction"}
_JIT_OPTIONS = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")


def _is_installed(module: Any) -> bool:
    if (top := getattr(module, "__name__", "").partition(".")[0]) in ("__main__", __package__):
        return False
    # `torch.ops` has a made-up file, and a namespace package has none.
    path = getattr(sys.modules.get(top), "__file__", None) or getattr(module, "__file__", None)
    return (
        not isinstance(path, str)
        or path.startswith(_STANDARD_LIBRARY)
        or "-packages/" in path
        or not path.endswith(".py")
    )


def _names_of_classes(value: Any) -> set[str]:
    """Of Triton's, since not every release has them all."""
    return {kind.__name__ for kind in type(value).__mro__ if kind.__module__.startswith("triton.")}


def _call(function: Callable[..., Any], *given: Any, **named: Any) -> tuple[Any, ...]:
    """How pickle is told to make an object by that call."""
    return functools.partial(function, **named), given


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Triton's kernels and autotuners hold locks and compiled code, so they are made again from their parts."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: dict[str, str] = {}

    def reducer_override(self, value: Any) -> Any:
        if inspect.iscode(value):  # cloudpickle would drop its file's name; version 2 gives equal code equal bytes
            return _call(marshal.loads, marshal.dumps(value, 2))
        if inspect.ismodule(value) and type(value) is not ModuleType and _is_installed(value):
            return _call(pkgutil.resolve_name, value.__name__)
        if isinstance(value, torch._ops.OpOverloadPacket | torch._ops.OpOverload):
            return _call(pkgutil.resolve_name, f"torch.ops.{value}")
        triton = sys.modules.get("triton")
        if triton is None or not _names_of_classes(value) & {"JITCallable", *_KERNEL_CLASSES}:
            return super().reducer_override(value)
        plain = value
        while not inspect.isfunction(plain):
            plain = plain.fn
        module = sys.modules.get(plain.__module__)
        if _is_installed(module) and getattr(module, plain.__name__, None) is value:
            return _call(operator.attrgetter(plain.__name__), module)
        if isinstance(value, triton.runtime.Autotuner):
            return self._autotuner(value, triton)
        if isinstance(value, triton.runtime.Heuristics):
            return _call(type(value), value.fn, value.arg_names, value.values)
        path = plain.__code__.co_filename
        self.sources[path] = "".join(linecache.getlines(path))
        if not _names_of_classes(value) & _KERNEL_CLASSES:
            return _call(triton.constexpr_function, plain)
        options = value.rewriter.kwargs if hasattr(value, "rewriter") else vars(value) | {"repr": value._repr}
        return _call(triton.jit, plain, **{name: options[name] for name in (*_JIT_OPTIONS, "repr")})

    @staticmethod
    def _autotuner(tuner: Any, triton: Any) -> tuple[Any, ...]:
        return _call(
            triton.runtime.Autotuner,
            *(tuner.fn, tuner.arg_names, tuner.configs, tuner.keys, tuner.reset_to_zero, tuner.restore_value),
            pre_hook=tuner.pre_hook if tuner.user_defined_pre_hook else None,
            prune_configs_by={"early_config_prune": tuner.early_config_prune},
        )


def module_for(function: Callable[..., Any], names: list[str], with_gradient: list[str]) -> str:
    """The module's `function` takes those names, and makes those `with_gradient` require one."""
    pickler = _Pickler(file := io.BytesIO())
    known = cloudpickle.list_registry_pickle_by_value()
    own = [
        m
        for name, m in list(sys.modules.items())
        if not _is_installed(m) and name == getattr(m, "__name__", "") and name not in known
    ]
    with contextlib.ExitStack() as registered:
        for module in own:
            cloudpickle.register_pickle_by_value(module)
            registered.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            pickler.dump(function)
        except Exception as error:
            raise InputError(
                f"{getattr(function, '__name__', function)} cannot be sent to a worker: {error}. Put it in a file, and "
                "name that as the `source` of an inventory"
            ) from error
    pickled = (sys.version_info[:2], pickler.sources, base64.b64encode(file.getvalue()).decode())
    function_line = f"function = by_name(unpickled(*PICKLED), {names!r}, {with_gradient!r})"
    return f"{inspect.getsource(_shipped)}\n\nPICKLED = {pickled!r}\n{function_line}\n"
