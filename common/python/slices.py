"""Runs what coordinator/python/reader_tool.py took from a kernel's source.

A statement that cannot run makes its names unknown, which is an error only once something needs them.
"""

import __future__

import ast
import builtins
import linecache
import math
import sys
import types
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NoReturn

import triton
import triton.language as tl
import triton.language.extra.libdevice  # which `globals` may name

from . import user_code
from .launch import Json
from .stand_ins import Host
from .unknown import Unknown, latest

_FILLER = "pass\n"  # for the lines that were left out; it ends the block above


@dataclass
class Undecided:
    """Stands for `autotune` or `heuristics` whose arguments are unknown."""

    fn: Any
    decorator: str
    cause: Unknown

    @property
    def arg_names(self) -> Any:
        return self.fn.arg_names


class _Builtins(dict[str, Any]):
    """Python looks here for the names that a module lacks."""

    def __init__(self, scope: "_Scope") -> None:
        super().__init__(vars(builtins), __import__=scope.import_module)
        self.scope = scope
        del self["open"]

    def __missing__(self, name: str) -> NoReturn:
        if sys._getframe(1).f_globals is self.scope.namespace:  # and not `inspect`, which tries every word
            self.scope.refuse(name)
            if name in ("open", "__file__"):
                raise Unknown("the files beside it")
        raise KeyError(name)


def why_missing(namespace: dict[str, Any], name: str) -> Unknown | None:
    known = namespace.get("__builtins__")
    return known.scope.unknown.get(name) if isinstance(known, _Builtins) else None


def _attempt(step: Callable[[], Any]) -> Any:
    """What it returns, or an Unknown."""
    outer, latest.raised = latest.raised, None
    try:
        value = step()
        return latest.raised or value
    except Unknown as unknown:
        return unknown
    except (Exception, SystemExit) as error:
        return latest.raised or Unknown(user_code.explain(error), is_error=True)
    finally:
        latest.raised = outer


def _parse(text: str, line: int) -> ast.stmt:
    """Leaves out `launch_metadata`, which only profilers call."""
    is_indented = text[0] in " \t"
    tree: Any = ast.parse("if 1:\n" + text if is_indented else text)
    node: ast.stmt = tree.body[0].body[0] if is_indented else tree.body[0]
    for call in ast.walk(node) if "launch_metadata" in text else ():
        if isinstance(call, ast.Call):
            call.keywords = [keyword for keyword in call.keywords if keyword.arg != "launch_metadata"]
    return ast.increment_lineno(node, line - 1 - is_indented)


def _with_none_for(node: ast.expr, text: str, first_line: int) -> str:
    """Everything else stays on its line."""
    lines = text.encode().split(b"\n")
    start, end = node.lineno - first_line, (node.end_lineno or node.lineno) - first_line
    lines[start : end + 1] = [
        lines[start][: node.col_offset] + b"None" + b"\n" * (end - start) + lines[end][node.end_col_offset :]
    ]
    return b"\n".join(lines).decode()


class _Scope:
    def __init__(self, program: "Program", layout: Json) -> None:
        self.program, self.layout = program, layout
        self.path = f"{program.directory}/{layout['file']}"
        self.module = types.ModuleType(layout["module"])
        self.namespace = vars(self.module)
        self.namespace.update(__builtins__=_Builtins(self), __getattr__=self._attribute)
        self.namespace["_ksweep_language"] = tl  # the interpreter wants to find it beside each function
        self.unknown: dict[str, Unknown] = {}

    def refuse(self, name: str) -> None:
        if cause := self.unknown.get(name):
            raise Unknown(*cause.steps, is_error=cause.is_error)

    def _attribute(self, name: str) -> Any:
        self.refuse(name)
        if name in self.layout["submodules"]:
            return self.program.load(self.layout["submodules"][name]).module
        if name == "__all__":  # the reader has taken only those that `import *` gives
            return [name for name in [*self.namespace, *self.unknown] if not name.startswith("__")]
        if name.startswith("__") or name in self.layout["absent"]:
            raise AttributeError(f"{self.layout['file']} has no `{name}`")
        raise Unknown(f"`{self.layout['module']}.{name}`")

    def import_module(
        self, name: str, _globals: Any = None, _locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        written = "." * level + (name if fromlist else name.partition(".")[0])
        if written not in self.layout["imports"]:
            return self.program.host.import_module(name, fromlist)
        if self.layout["imports"][written] is None:
            if self.layout.get("changes_path"):
                raise Unknown(f"the `sys.path` that has `{written}` (`python_path` can name its folder)")
            raise ModuleNotFoundError(f"No module named {written!r}", name=name)
        scope = self.program.load(self.layout["imports"][written])
        return scope.module

    def _forget(self, label: str, name: str, cause: Unknown, line: int) -> None:
        scope = self.program.scopes.get(label) or self.program.load(label)
        scope.namespace.pop(name, None)
        scope.unknown[name] = cause.behind(f"`{name}` ({self.layout['file']}:{line})")

    def _evaluate(self, node: ast.expr, **extra: Any) -> Any:
        return _attempt(lambda: eval(compile(ast.Expression(node), self.path, "eval"), self.namespace, extra))

    def _show(self, text: str, line: int, is_block: bool) -> None:
        """Triton reads a function's source through `linecache`."""
        lines = self.program.lines.setdefault(self.path, [])
        linecache.cache[self.path] = (0, None, lines, self.path)
        own = [part + "\n" for part in text.split("\n")]
        lines += [_FILLER] * (line + len(own) - len(lines))
        if is_block or lines[line - 1] is _FILLER:
            lines[line - 1 : line - 1 + len(own)] = own

    def _relax(self, text: str, line: int) -> tuple[str, ast.stmt]:
        """Lets the launch give what a kernel's defaults and tuning decorators would, where those are unknown."""
        node: Any = _parse(text, line)
        for parameter, default in zip(reversed(node.args.args), reversed(node.args.defaults), strict=False):
            if isinstance(cause := self._evaluate(default), Unknown):
                self.program.unknown_defaults[parameter.arg] = cause
                text = _with_none_for(default, text, line)
        node = _parse(text, line)
        for position, decorator in enumerate(node.decorator_list):
            kind = ast.unparse(decorator.func).rpartition(".")[2] if isinstance(decorator, ast.Call) else ""
            if kind in ("autotune", "heuristics") and isinstance(cause := self._evaluate(decorator), Unknown):
                name = f"_ksweep_decorator_{position}"
                self.namespace[name] = lambda fn, kind=kind, cause=cause: Undecided(fn, kind, cause)
                node.decorator_list[position] = ast.copy_location(ast.Name(name, ast.Load()), decorator)
        return text, node

    def _execute(self, statement: Json) -> Any:
        text, line = statement["text"], statement["line"]
        node = _parse(text, line)
        if isinstance(node, ast.Expr) and statement["is_test"]:
            test = compile(ast.Expression(node.value), self.path, "eval")
            return bool(eval(test, self.namespace))
        is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        is_lazy = self.layout["lazy_annotations"] or (is_function and not getattr(node, "decorator_list", None))
        if isinstance(node, ast.FunctionDef) and node.name == self.program.entry and node.decorator_list:
            text, node = self._relax(text, line)
        self._show(text, line, hasattr(node, "body"))
        flags = __future__.annotations.compiler_flag if is_lazy else 0
        exec(compile(ast.Module([node], []), self.path, "exec", flags, dont_inherit=True), self.namespace)
        return None

    def _take_given(self) -> None:
        layout = self.layout
        for name in layout["parameters"]:
            self.unknown[name] = Unknown(f"`{name}` (a parameter of the function around the kernel)")
        for name in layout["inherited"]:
            parent = self.program.load(layout["parent"])
            if name in parent.namespace:
                self.namespace[name] = parent.namespace[name]
            elif name in parent.unknown:
                self.unknown[name] = parent.unknown[name]
        host = self.program.host
        names = {"tl": tl, "triton": triton, "torch": host.import_module("torch", None), "math": math, "types": types}
        for name, (expression, is_constexpr) in layout["supplied"].items():
            try:
                value = eval(expression, names | {"target": self.program.target})
            except Exception as error:
                hint = f"; text is written \"'{expression}'\"" if isinstance(error, NameError) else ""
                raise Unknown(f"globals: `{name}`: {type(error).__name__}: {error}{hint}", is_error=True) from error
            is_plain = isinstance(value, bool | int | float | str | tuple | tl.dtype)
            self.namespace[name] = tl.constexpr(value) if is_constexpr and is_plain else value

    def run(self) -> None:
        self._take_given()
        tests: dict[int, Any] = {}
        for statement in self.layout["statements"]:
            outcome = None
            for test, wanted in statement["when"]:
                if tests[test] is not wanted:
                    outcome = tests[test] if isinstance(tests[test], Unknown) else False
                    break
            else:
                outcome = _attempt(lambda statement=statement: self._execute(statement))  # type: ignore[misc]
            tests[statement["id"]] = outcome
            if isinstance(outcome, Unknown):
                for label, name in statement["decides"]:
                    self._forget(label, name, outcome, statement["line"])
        for name in self.unknown.keys() & vars(builtins) - self.namespace.keys():
            self.refuse(name)  # or the builtin would silently stand in


class Program:
    def __init__(self, layout: Json, directory: str, target: str) -> None:
        if "error" in layout:
            raise user_code.UserError(layout["error"])
        self._layout, self.directory, self.target = layout, directory, target
        self.entry: str = layout["roots"][""][1]
        self.host = Host(target)
        self.scopes: dict[str, _Scope] = {}
        self.lines: dict[str, list[str]] = {}
        self.unknown_defaults: dict[str, Unknown] = {}
        self._failed: dict[str, Unknown] = {}

    def load(self, label: str) -> _Scope:
        layout = self._layout["scopes"][label]
        if layout["error"]:
            is_compiled = layout["error"].endswith("compiled code")
            raise Unknown(layout["error"], is_error=not is_compiled)
        if label not in self.scopes:
            scope = self.scopes[label] = _Scope(self, layout)
            # Dataclasses look their module up there.
            is_listed = sys.modules.setdefault(layout["module"], scope.module) is scope.module
            outer = latest.raised
            try:
                scope.run()
                latest.raised = outer
            except Unknown as unknown:
                self._failed[label] = unknown
            finally:
                if is_listed:
                    del sys.modules[layout["module"]]
        if failed := self._failed.get(label):
            raise Unknown(*failed.steps, is_error=failed.is_error)
        return self.scopes[label]

    def function(self, name: str) -> Any:
        """One that the launch passes; the kernel's name is empty."""
        label, inner = self._layout["roots"][name]
        found = getattr(self.load(label).module, inner)
        return found.__func__ if isinstance(found, staticmethod) else found

    def close(self) -> None:
        for path in self.lines:
            linecache.cache.pop(path, None)
