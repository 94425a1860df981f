"""Adds Triton's launches to a recording, each with a copy of its kernel and the config that its autotuner was given."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import triton
import triton.language as tl
from triton.runtime import jit
from triton.tools.tensor_descriptor import TensorDescriptor

from . import autotuning, places, stand_in_triton, triton_release
from .config_choices import Choices
from .kernel_copier import Copy, Uncopyable, copy_kernel
from .launch import TORCH_DTYPES, Json, stored
from .recording import Recording, Transfer, View
from .stand_in_gpu import Gpu
from .stand_in_triton import Launch
from .stand_ins import triton_dtype
from .steps import TracedLaunch
from .torch_function import DTYPE_NAMES, DTYPES

_TRITON_DTYPES = {triton_dtype(name).name: name for name in TORCH_DTYPES}
_GEOMETRY = ("num_warps", "num_stages")


def _symbol(launch: Launch) -> str:
    """What the kernel's `repr` makes of the launch, if it has one."""
    kernel, values = launch.kernel, launch.values
    if kernel._repr is None:
        return ""
    fixed = {
        p.name
        for p in kernel.params
        if p.is_constexpr
        or values[p.name] is None
        or (type(values[p.name]) is int and values[p.name] == 1 and not p.do_not_specialize)
    }
    signature = {name: "constexpr" if name in fixed else jit.mangle_type(value) for name, value in values.items()}
    return str(kernel.repr(SimpleNamespace(constants={name: values[name] for name in fixed}, signature=signature)))


def _flag(name: str, value: Any) -> str:
    try:
        ast.literal_eval(repr(value))
    except (ValueError, SyntaxError):
        raise Uncopyable(f"the option `{name}`") from None
    return f"{name}={value!r}"


@dataclass
class Launches:
    """Of the call that is being recorded."""

    recording: Recording
    choices: Choices
    is_interpreted: bool
    count: int = 0
    has_atomics: bool = False
    needs_resets: bool = False  # whether an autotuner zeroes what the function has not
    warnings: dict[str, None] = field(default_factory=dict)
    _race: str = ""
    _functions: dict[str, Any] = field(default_factory=dict)  # that the launch passes

    def _tensor(self, name: str, tensor: Any, dtype: Any = None) -> View:
        if not tensor.is_meta:
            raise ValueError(f"`{name}` is on the CPU, where a kernel cannot reach it")
        view = self.recording.view_of(tensor)
        view.allocation.is_zero = False
        if self.recording.values and (view.allocation.declared or {}).get("access") != "in":
            self.recording.values.forget(tensor)
        if isinstance(dtype, tl.dtype):
            dtype = DTYPES.get(_TRITON_DTYPES.get(dtype.name, ""), dtype)
        if (dtype := dtype or view.dtype) not in DTYPE_NAMES:
            raise Uncopyable(f"`{name}`, which is {dtype}")
        return View(view.allocation, dtype, view.offset_bytes, view.shape, view.strides)

    def _args(self, name: str, value: Any, is_constexpr: bool, parent: str = "") -> Iterator[Json]:
        """A tensor's `view` is still a View."""
        arg = {"name": name, "parent": parent}
        if isinstance(value, tl.constexpr) and (is_constexpr or parent):
            value, is_constexpr = value.value, True
        if isinstance(value, np.generic) and is_constexpr:
            value = value.item()
        if isinstance(value, TensorDescriptor):
            if triton_release.rounds_to_tf32(value):
                raise Uncopyable(f"the descriptor `{name}`, which rounds to tf32")
            base = self._tensor(name, value.base)
            view = View(base.allocation, base.dtype, base.offset_bytes, tuple(value.shape), tuple(value.strides))
            yield arg | {
                "kind": "tensor",
                "view": view,
                "block_shape": list(value.block_shape),
                "value": triton_release.padding_of(value),
            }
        elif isinstance(value, jit.TensorWrapper):
            yield arg | {"kind": "tensor", "view": self._tensor(name, value.base, value.dtype)}
        elif isinstance(value, torch.Tensor) and not is_constexpr:
            yield arg | {"kind": "tensor", "view": self._tensor(name, value)}
        elif isinstance(value, tuple):
            fields = getattr(value, "_fields", ())
            yield arg | {"kind": "tuple", "value": " ".join(fields)}
            for suffix, member in zip(fields or range(len(value)), value, strict=True):
                yield from self._args(f"{name}__{suffix}", member, False, name)
        elif isinstance(value, triton.JITFunction):
            self._functions[name] = value
            yield arg | {"kind": "function", "value": name}
        elif isinstance(value, tl.dtype) and value.name in _TRITON_DTYPES:
            yield arg | {"kind": "constexpr", "value": {"dtype": _TRITON_DTYPES[value.name]}}
        elif type(value) in (bool, float, str, type(None)) or (type(value) is int and -(2**63) <= value < 2**63):
            yield arg | {
                "kind": "constexpr" if is_constexpr or type(value) is str else "scalar",
                "value": stored(value),
            }
        elif isinstance(value, float):
            yield from self._args(name, float(value), is_constexpr, parent)
        else:
            raise Uncopyable(f"the argument `{name}`, which is a {type(value).__name__}")

    def _traced(self, launch: Launch) -> TracedLaunch:
        kernel, self._functions = launch.kernel, {}
        args = [arg for p in kernel.params for arg in self._args(p.name, launch.values[p.name], p.is_constexpr)]
        symbol = _symbol(launch)
        key = (id(kernel), symbol, *((name, id(function)) for name, function in self._functions.items()))
        if key not in _copies:
            _copies[key] = copy_kernel(kernel, self._functions, symbol), (kernel, self._functions)
        copy = _copies[key][0]
        options = {
            name: value
            for name, value in launch.options.items()
            if value is not None and (name, value) != ("num_ctas", 1)
        }
        if self.is_interpreted:  # so that configs that differ in nothing else are run once
            options = {
                name: value
                for name, value in options.items()
                if name == "debug" or (name == "num_warps" and "cuda.num_" in copy.identity)
            }
        geometry = {name: options.pop(name) for name in _GEOMETRY if name in options}
        flags = [_flag(name, value) for name, value in sorted(options.items())]
        return TracedLaunch(copy, kernel.__name__, flags, {"grid": list(launch.grid), **geometry}, args, self._race)

    def add(self, launch: Launch) -> None:
        self.count += 1
        self.has_atomics |= "atomic_" in launch.kernel.src
        try:
            with torch._C.DisableTorchFunction():
                traced = self._traced(launch)
        except Uncopyable as error:
            self.recording.hinder(
                f"`{launch.kernel.__name__}` cannot be compiled apart from its module, because of {error}"
            )
            return
        self.has_atomics |= traced.copy.has_atomics
        self.recording.steps.append(traced)

    def _reset(self, call: autotuning.Call, config: Any) -> None:
        tuner, steps = call.tuner, self.recording.steps
        was_zero = {allocation for allocation in self.recording.allocations.values() if allocation.is_zero}
        count, operators = len(steps), len(self.recording.operators)
        call.reset(config)
        steps[count:] = [
            step for step in steps[count:] if getattr(step, "value", None) != 0 or step.to.allocation not in was_zero
        ]
        self.needs_resets |= len(steps) > count or len(self.recording.operators) > operators
        written = [step.to.allocation.declared for step in steps[count:] if isinstance(step, Transfer)]
        if any(not declared or declared["init"]["kind"] != "zeros" for declared in written):
            hook = "the `pre_hook`" if tuner.user_defined_pre_hook else "`reset_to_zero`"
            self.warnings[
                f"it relies on {hook} of the autotuner of `{tuner.base_fn.__name__}`{places.here()}. Triton runs that "
                "while it tunes, and not before later calls"
            ] = None

    def tune(self, call: autotuning.Call) -> Any:
        is_first = call.identity() not in self.choices.names
        config = self.choices.races[name := self.choices.race_of(call)].chosen
        if is_first:
            self._reset(call, config)
        self._race = name
        try:
            return call.launch(config)
        finally:
            self._race = ""


# With the functions whose ids the key has.
_copies: dict[tuple[Any, ...], tuple[Copy, Any]] = {}
_current: list[Launches] = []


def install(gpu: Gpu) -> None:
    """Launches outside a recording, as when a module tests itself on being imported, do nothing."""

    def guess() -> None:
        for launches in _current:
            launches.recording.hinder("it reads the resources of a compiled kernel")

    stand_in_triton.install(gpu, lambda launch: _current[0].add(launch) if _current else None, guess)
    autotuning.intercept(lambda call: _current[0].tune(call) if _current else call.launch(call.configs()[0]))


def record_into(launches: Launches | None) -> None:
    _current[:] = [launches] if launches else []
