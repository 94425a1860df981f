"""Copies a live Triton kernel, with its helpers and the values that its globals have now.

A value is copied as a Python expression, in the terms of common/python/copied_kernel.py.
"""

import __future__

import ast
import builtins
import functools
import hashlib
import json
import math
import sys
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import triton
import triton.language as tl

from . import triton_release
from .launch import Json
from .places import shown_path


class Uncopyable(Exception):
    """Its text names what cannot be copied."""


@dataclass(frozen=True)
class Copy:
    text: str
    identity: str  # the same without comments and places, which is what a compile key covers
    has_atomics: bool

    @functools.cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def _is_everywhere(module: str | None) -> bool:
    return (module or "").partition(".")[0] in {"triton", "numpy", *sys.stdlib_module_names} - {"__main__"}


def _chains(tree: ast.AST) -> list[list[str]]:
    """The dotted names in a function, and their beginnings."""
    nodes = (node for node in ast.walk(tree) if isinstance(node, ast.Name | ast.Attribute))
    chains = (ast.unparse(node).split(".") for node in nodes)
    return [chain for chain in chains if all(part.isidentifier() for part in chain)]


class _Copier:
    def __init__(self) -> None:
        self.functions: list[Json] = []
        self._seen: list[Any] = []

    def add(self, function: Any) -> int:
        known = next((i for i, seen in enumerate(self._seen) if seen is function), None)
        if known is not None:
            return known
        is_jit = isinstance(function, triton.JITFunction)
        if is_jit and function.is_gluon():
            raise Uncopyable(f"the Gluon function `{function.__name__}`")
        position = len(self._seen)
        self._seen.append(function)
        function = function if is_jit else triton_release.as_constexpr_function(function)
        plain = function.fn
        lines, first = triton_release.source_lines(function)
        above = next(i for i, line in enumerate(lines) if line.lstrip().startswith("def "))
        options = ("do_not_specialize", "do_not_specialize_on_alignment", "debug", "noinline")
        self.functions.append(
            {
                "module": str(plain.__module__).removeprefix("ksweep_sources."),
                "name": plain.__name__,
                "qualname": plain.__qualname__,
                "file": shown_path(plain.__code__.co_filename).lstrip("."),
                "line": first + above,
                "source": function.src if function.src.endswith("\n") else function.src + "\n",
                "lazy_annotations": bool(plain.__code__.co_flags & __future__.annotations.compiler_flag),
                "options": {name: getattr(function, name) for name in options} if is_jit else None,
                "symbol": "",
            }
        )
        self.functions[position]["names"] = self._names(function)
        return position

    def _names(self, function: Any) -> dict[str, str]:
        [definition] = ast.parse(function.src).body
        scope, chains = function.get_capture_scope(), _chains(definition)
        in_signature = {chain[0] for chain in _chains(definition.args)}
        own = set(function.fn.__code__.co_varnames + function.fn.__code__.co_cellvars) - in_signature
        names = {}
        for name in sorted(
            {chain[0] for chain in chains} & scope.keys() - (function.signature.parameters.keys() & own)
        ):
            try:
                names[name] = self._expression(scope[name], [chain[1:] for chain in chains if chain[0] == name])
            except Uncopyable as error:
                if name not in own:
                    raise Uncopyable(f"`{name}` in `{function.__name__}`, which is {error}") from None
        missing = in_signature - scope.keys() - vars(builtins).keys()
        if missing and not function.fn.__code__.co_flags & __future__.annotations.compiler_flag:
            raise Uncopyable(f"`{min(missing)}` in the signature of `{function.__name__}`")
        return names

    def _expression(self, value: Any, attributes: list[list[str]]) -> str:
        """`attributes` are the ways in which the function goes on from the value."""
        if value is None or type(value) in (bool, int, str):
            return repr(value)
        if isinstance(value, float):
            return repr(float(value)) if math.isfinite(value) else f"float('{value}')"
        if isinstance(value, tl.constexpr):
            return f"tl.constexpr({self._expression(value.value, [])})"
        if type(value) is tl.dtype:
            return f"tl.dtype({value.name!r})"
        if isinstance(value, tuple | list):
            members = "".join(f"{self._expression(member, [])}, " for member in value)
            if hasattr(value, "_fields"):
                return f"{self._expression(type(value), [])}({members})"
            return f"[{members}]" if isinstance(value, list) else f"({members})"
        if type(value) is dict:
            return f"{{{', '.join(f'{self._expression(k, [])}: {self._expression(v, [])}' for k, v in value.items())}}}"
        if isinstance(value, type) and issubclass(value, tuple) and hasattr(value, "_fields"):
            return f"namedtuple({value.__name__!r}, {value._fields!r})"
        if isinstance(value, ModuleType):
            return self._module(value, attributes)
        module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", "<")
        found: Any = sys.modules[module] if module and _is_everywhere(module) and "<" not in name else None
        for part in name.split("."):
            found = getattr(found, part, None)
        if found is not None and found is value:
            return f"member({module!r}, {name!r})"
        if isinstance(value, triton.JITFunction) or triton_release.as_constexpr_function(value):
            return f"functions[{self.add(value)}]"
        raise Uncopyable(f"a {type(value).__name__}")

    def _module(self, module: ModuleType, attributes: list[list[str]]) -> str:
        if _is_everywhere(module.__name__):
            return f"module({module.__name__!r})"
        members = []
        for name in sorted({rest[0] for rest in attributes if rest and hasattr(module, rest[0])}):
            further = [rest[1:] for rest in attributes if rest[:1] == [name]]
            members.append(f"{name!r}: {self._expression(getattr(module, name), further)}")
        return f"namespace({module.__name__!r}, {{{', '.join(members)}}})"


def copy_kernel(kernel: Any, passed: dict[str, Any], symbol: str) -> Copy:
    """`passed` are the functions among the launch's arguments. `symbol` is empty unless the kernel has a `repr`."""
    copier = _Copier()
    roots = {name: copier.add(function) for name, function in ({"": kernel} | passed).items()}
    copier.functions[0]["symbol"] = symbol
    parts = [f"# {json.dumps(roots)}"]
    for function in copier.functions:
        stated = {key: value for key, value in function.items() if key not in ("file", "line", "source")}
        parts.append(f"# {json.dumps(stated)}\n{ast.unparse(ast.parse(function['source']))}\n")
    identity = "\n".join(parts)
    return Copy(json.dumps({"roots": roots, "functions": copier.functions}), identity, "atomic_" in identity)
