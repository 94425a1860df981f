"""Loads a Triton kernel and binds a launch to its parameters, for the compiler and the interpreter alike."""

import ast
import hashlib
import inspect
import json
import re
import sys
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import triton
import triton.language as tl
from triton.runtime.autotuner import Autotuner, Heuristics

from . import installed, triton_release, user_code
from .copied_kernel import CopiedKernel
from .launch import TORCH_DTYPES, Json, arguments
from .slices import Program, Undecided, why_missing
from .stand_ins import Driver, Tensor, triton_dtype
from .unknown import Unknown
from .user_code import UserError

# The main files of the manifests that coordinator/inventory/source_reader.cpp and worker/jobs/trace.cpp make.
_SLICE, _COPY, _INSTALLED = "kernel.slice", "kernel.copy", installed.MAIN_FILE


@dataclass
class _Loaded:
    place: tuple[str, str] = ("", "")
    program: Program | CopiedKernel | None = None
    is_watched: bool = False


_loaded = _Loaded()


@dataclass
class Bound:
    kernel: Any  # without its decorators
    values: dict[str, Any]  # of its parameters, and Triton's options
    autotuned: Json | None = None  # an Autotuned of common/model/job.h


def _program(request: Json) -> Program | CopiedKernel | None:
    """Nothing for a kernel that is imported."""
    place = (request["directory"], request["target"])
    triton.runtime.driver.set_active(Driver(request["target"], is_read=is_read(request)))
    if _loaded.place != place:
        if _loaded.program:
            _loaded.program.close()
        _loaded.place, _loaded.program, _loaded.is_watched = ("", ""), None, False
        user_code.enter(request["directory"])
        if request["file"] == _SLICE:
            _loaded.program = Program(json.loads(Path("slice.json").read_text()), *place)
        elif request["file"] == _COPY:
            _loaded.program = CopiedKernel(json.loads(Path("copy.json").read_text()), request["directory"])
        _loaded.place = place
    return _loaded.program


def _function(request: Json, name: str) -> Any:
    """One that the launch passes; the kernel's name is empty."""
    if program := _program(request):
        return program.function(name)
    if request["file"] == _INSTALLED:
        module = installed.load(Path(_INSTALLED).read_text())
    else:
        module = user_code.load_module(request)
    if not _loaded.is_watched:
        user_code.watch(user_code.dependencies("triton")["host_files"])
        _loaded.is_watched = True
    owner, _, last = name.rpartition(".")
    if owner and not hasattr(module, owner.partition(".")[0]):
        return user_code.find(__import__(owner, fromlist=["*"]), last, owner)
    return user_code.find(module, name or request["entry"], module.__name__.rpartition(".")[2] + ".py")


def dependencies(request: Json) -> tuple[str, Json]:
    """What the key must cover beside the files that were shipped, and the files that matter."""
    if is_read(request):
        return "", {"sources": [], "host_files": []}
    found = user_code.dependencies("triton")
    if request["file"] != _INSTALLED:
        return "", found
    digest, files = installed.describe(Path(_INSTALLED).read_text())
    return digest, found | {"host_files": [*found["host_files"], *files]}


def _named_in(function: Any) -> Iterator[Any]:
    """The values of the global names in a kernel or helper, and of dotted names such as `limits.FP8_MAX`."""

    def value_of(node: ast.AST) -> Any:
        if isinstance(node, ast.Attribute):
            return getattr(value_of(node.value), node.attr, None)
        return function.fn.__globals__.get(node.id) if isinstance(node, ast.Name) else None

    return map(value_of, ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function.fn)))))


def host_code(request: Json, bound: Bound) -> str:
    """A hash of the helpers and constants that an imported kernel reaches, which may be in the host's modules."""
    if is_read(request):
        return ""
    parts, seen, pending = (
        [],
        set(),
        [bound.kernel, *(value for value in bound.values.values() if hasattr(value, "fn"))],
    )
    while pending:
        value = pending.pop()
        if isinstance(value, tl.constexpr | tl.dtype | int | float | str):
            parts.append(repr(value))
        elif inspect.isfunction(function := getattr(value, "fn", None)) and function not in seen:
            seen.add(function)
            if not function.__module__.startswith("triton."):
                parts.append(inspect.getsource(function))
                pending += _named_in(value)
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def is_read(request: Json) -> bool:
    """Whether the request holds all of the kernel's code, so that nothing is imported."""
    return request["file"] in (_SLICE, _COPY)


def _option(flag: str) -> tuple[str, Any]:
    name, equals, text = flag.partition("=")
    if not equals or not name.isidentifier():
        raise UserError(f"`{flag}` is not a Triton option; write one as in `waves_per_eu=2`")
    try:
        return name, ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return name, {"true": True, "false": False}.get(text, text)


def values_of(request: Json) -> dict[str, Any]:
    def tensor_of(tensor: Json) -> Tensor:
        # An imported module's heuristics compare with the real dtypes.
        torch = None if is_read(request) else sys.modules.get("torch")
        dtype = getattr(torch, TORCH_DTYPES[tensor["dtype"]]) if torch else triton_dtype(tensor["dtype"])
        made = Tensor(dtype, tuple(tensor["shape"]), tuple(tensor["strides"]))
        made.address += tensor["offset"] * made.element_size()
        if "addresses" in request:
            made.address = request["addresses"][tensor["name"]]
        return made

    def refine(arg: Json, value: Any) -> Any:
        if arg["kind"] == "function":
            return _function(request, value)
        if arg["block_shape"]:
            try:
                return triton_release.tensor_descriptor(value, arg["block_shape"], arg["value"] or "zero")
            except (AssertionError, ValueError) as error:
                cause = str(error).partition(": TensorDescriptor")[0]
                raise UserError(f"`{arg['name']}` cannot be a tensor descriptor: {cause}") from error
        return tl.constexpr(value) if arg["kind"] == "constexpr" and arg["parent"] else value

    launch = request["launch"]
    values = arguments(
        launch, {tensor["name"]: tensor_of(tensor) for tensor in launch["tensors"]}, triton_dtype, refine
    )
    return {arg["name"]: values[arg["name"]] for arg in launch["args"] if not arg["parent"]}


def _configuration(tuner: Any, given: dict[str, Any]) -> tuple[dict[str, Any], Json]:
    """The first that agrees with the launch; failing that, the first. Also says which it is."""
    configs = tuner.configs
    if tuner.early_config_prune and any(name not in given for config in configs for name in config.kwargs):
        configs = tuner.early_config_prune(list(configs), dict(given), **given) or configs
    stated = [config.all_kwargs() for config in configs]
    distinct = [config for i, config in enumerate(stated) if config not in stated[:i]]
    for position, config in enumerate(distinct):
        if all(given.get(name, value) == value for name, value in config.items()):
            return config, {"configs": len(distinct), "config": position}
    borrowed = (f"{name}={value}" for name, value in stated[0].items() if name not in given and name != "num_ctas")
    return stated[0], {"configs": len(distinct), "borrowed": ", ".join(borrowed)}


def load_kernel(request: Json) -> tuple[Any, list[Any]]:
    """The kernel without its decorators, and those from the outside in."""
    kernel, layers = _function(request, ""), []
    while not triton_release.is_kernel(kernel) or not inspect.isfunction(kernel.fn):
        if not hasattr(kernel, "fn"):
            hint = "; for a function that launches kernels, write `language: python`" if callable(kernel) else ""
            raise UserError(f"`{request['entry']}` is not a @triton.jit function{hint}")
        layers.append(kernel)
        kernel = kernel.fn
    return kernel, layers


def bind(request: Json) -> Bound:
    (kernel, layers), launch = load_kernel(request), request["launch"]
    values = values_of(request)
    options = {name: launch[name] for name in ("num_warps", "num_stages") if launch[name] is not None}
    options |= dict(map(_option, request["flags"]))
    problems = [
        f"`{name}` is both {values[name]} and {options[name]}"
        for name in options
        if values.get(name, options[name]) != options[name]
    ]
    given = options | values

    parameters = inspect.signature(kernel.fn).parameters
    for name in values.keys() - parameters.keys():
        problems.append(
            f"`{name}` is not a parameter{user_code.suggestion(name, parameters.keys() - values.keys(), ' ({})')}"
        )

    undecided, underived = None, set()
    autotuned: Json | None = None
    for layer in layers:
        if isinstance(layer, Undecided):
            undecided = layer
            if layer.decorator == "autotune":
                autotuned = {"configs": 0}
                problems += [] if "num_warps" in given else ["`num_warps` is missing"]
        elif isinstance(layer, Autotuner):
            config, autotuned = _configuration(layer, given)
            given = config | given
        elif isinstance(layer, Heuristics):
            for name, rule in layer.values.items():
                try:
                    given[name] = given[name] if name in given else rule(dict(given))
                except KeyError as error:
                    if error.args[0] not in parameters:
                        raise
                    underived.add(name)
                    if parameters[error.args[0]].default is not inspect.Parameter.empty:
                        problems.append(f"`{error.args[0]}` is missing, and the heuristic for `{name}` reads it")

    program = _program(request)
    unknown_defaults = program.unknown_defaults if isinstance(program, Program) else {}
    absent = [name for name in parameters if name not in given and name not in underived]
    lost = [name for name in absent if name in unknown_defaults]
    missing = [n for n in absent if parameters[n].default is inspect.Parameter.empty or n in lost]
    problems += [f"`{name}` is missing" for name in missing]
    if not problems:
        return Bound(kernel, given, autotuned)
    why = ""
    if lost:
        why = f". {unknown_defaults[lost[0]].behind(f'The default of `{lost[0]}`')}"
    elif undecided and any(problem.endswith("is missing") for problem in problems):
        why = f". {undecided.cause.behind(f'What `{undecided.decorator}` gives')}"
    # The signature comes last, as a long message is cut short.
    raise UserError(
        f"{place_of(kernel)}: the launch does not fit: {', '.join(sorted(problems))}{why}. "
        f"The signature is {kernel.fn.__name__}({', '.join(parameters)})"
    )


def static_assertion(message: str | None) -> str:
    """The coordinator knows these words, since an autotuner passes over a config that fails so."""
    return f"a static assertion failed{f': {message}' if message else ''}"


def place_of(function: Any, line: int = 1) -> str:
    """Triton counts lines from a function's `def`; users count them from the top of their file."""
    lines, first = inspect.getsourcelines(function.fn)
    above = next(i for i, text in enumerate(lines) if text.lstrip().startswith("def "))
    return f"{function.fn.__code__.co_filename}:{first + above + line - 1}"


def loaded_functions() -> list[Any]:
    program = _loaded.program
    if isinstance(program, CopiedKernel):
        return [function for function in program.functions if triton_release.is_kernel(function)]
    modules = [scope.module for scope in program.scopes.values()] if program else user_code.imported_modules()
    values = [value for module in modules for value in list(vars(module).values())]
    found = []
    for value in values:
        while isinstance(value, Autotuner | Heuristics | Undecided | staticmethod):
            value = value.__func__ if isinstance(value, staticmethod) else value.fn
        if triton_release.is_kernel(value):
            found.append(value)
    return found


def unknown_behind(error: BaseException, namespace: dict[str, Any]) -> Unknown | None:
    """Triton says of an unknown value only that it is not defined."""
    undefined = re.search(r"(\w+)'? is not defined", str(getattr(error, "error_message", None) or error))
    return why_missing(namespace, undefined[1]) if undefined else None
