"""Loads what worker/python/kernel_copier.py has copied of a kernel, which needs neither its module nor torch."""

import __future__

import collections
import contextlib
import importlib
import linecache
import operator
import types
from typing import Any

import triton
import triton.language as tl

from . import triton_release
from .launch import Json


def _namespace(name: str, members: dict[str, Any]) -> types.ModuleType:
    module = types.ModuleType(name)
    vars(module).update(members)
    return module


class CopiedKernel:
    def __init__(self, copy: Json, directory: str) -> None:
        self._functions: dict[int, Any] = {}
        self._roots = copy["roots"]
        self._lines: dict[str, list[str]] = collections.defaultdict(list)
        # What the expressions of a copy may name.
        self._terms = {
            "tl": tl,
            "functions": self._functions,
            "module": importlib.import_module,
            "member": lambda module, name: operator.attrgetter(name)(importlib.import_module(module)),
            "namespace": _namespace,
            "namedtuple": collections.namedtuple,
        }
        # A function's defaults may name its helpers, which come after it.
        for position, function in reversed(list(enumerate(copy["functions"]))):
            self._functions[position] = self._define(function, f"{directory}/{function['file']}")
        self.functions = [self._functions[position] for position in sorted(self._functions)]
        for function, defined in zip(copy["functions"], self.functions, strict=True):
            (getattr(defined, "fn", None) or defined.__wrapped__).__globals__.update(
                {name: eval(text, self._terms) for name, text in function["names"].items()}
            )

    def _define(self, function: Json, path: str) -> Any:
        """At its own lines, where Triton reads its source through `linecache`."""
        lines, own, first = self._lines[path], function["source"].splitlines(keepends=True), function["line"] - 1
        lines += ["pass\n"] * (first + len(own) + 1 - len(lines))
        lines[first : first + len(own)] = own
        linecache.cache[path] = (0, None, lines, path)
        names = {"__name__": function["module"]}
        for name, text in function["names"].items():
            with contextlib.suppress(KeyError):  # a function that is defined later
                names[name] = eval(text, self._terms)
        flags = __future__.annotations.compiler_flag if function["lazy_annotations"] else 0
        defined: dict[str, Any] = {}
        exec(compile("\n" * first + function["source"], path, "exec", flags, dont_inherit=True), names, defined)
        [plain] = defined.values()
        plain.__name__, plain.__qualname__ = function["name"], function["qualname"]
        if function["options"] is None:
            return triton_release.constexpr_function(plain)
        symbol = function["symbol"]
        return triton.jit(plain, **function["options"], repr=(lambda _: symbol) if symbol else None)

    def function(self, name: str) -> Any:
        """One that the launch passes; the kernel's name is empty."""
        return self.functions[self._roots[name]]

    def close(self) -> None:
        for path in self._lines:
            linecache.cache.pop(path, None)
