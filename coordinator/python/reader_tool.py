"""Takes a Triton kernel from its source, in two forms.

The layout is what a worker runs: statements at their own lines, in their own order. The identity says the same without
comments, lines or any order that cannot matter, and is what a compile key covers.
"""

import ast
import builtins
import difflib
import gc
import json
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .modules import Scope, find_module, scope_at
from .slicer import InputError, Part, Slice
from .statements import Definition, Statement

Json = dict[str, Any]

warnings.simplefilter("ignore")  # of the parser, about users' code
sys.setrecursionlimit(10_000)
gc.set_threshold(200_000)  # the syntax trees all stay alive, and searching them takes a third of the time


class NoFunction(Exception):
    pass


def _nested(scope: Scope) -> Iterator[tuple[Scope, str]]:
    for statement in scope.block.statements:
        if isinstance(statement.node, Definition):
            inner = scope.nested(statement.node)
            yield from ((inner, s.node.name) for s in inner.block.statements if isinstance(s.node, Definition))
            yield from _nested(inner)


def find_function(module: Scope, name: str) -> tuple[Scope, str]:
    """`name` is a top-level one, or any end of `outer.inner`."""
    if name in module.block.binders or module.error:
        return module, name
    found = {f"{scope.name}.{inner}": (scope, inner) for scope, inner in _nested(module)}
    full_name = f"{module.name}.{name}"
    paths = [full_name] if full_name in found else [path for path in found if path.endswith(f".{name}")]
    if len(paths) > 1:
        choices = " or ".join(f"`{path.removeprefix(module.name + '.')}`" for path in paths)
        raise NoFunction(f"{module.file} has several functions `{name}`; name {choices}")
    if paths:
        return found[paths[0]]
    if "." not in name and ("*" in module.block.binders or module.block.writers(name)):
        return module, name
    near = difflib.get_close_matches(name, module.block.binders, n=1)
    hint = f"; did you mean `{near[0]}`?" if near else "; if only running the file makes it, say `import: true`"
    raise NoFunction(f"{module.file} has no function `{name}`{hint}")


def _find_argument(module: Scope, name: str, folders: list[Path]) -> tuple[Scope, str]:
    """A function of the kernel's own module, or one after its module's name."""
    parts = name.split(".")
    for length in range(len(parts) - 1, 0, -1):
        if other := find_module(".".join(parts[:length]), module, folders):
            return find_function(other, ".".join(parts[length:]))
    return find_function(module, name)


def _whereabouts(request: Json, folders: list[Path]) -> str:
    """Where in its package a function is that is no longer in the module that the spec names."""
    top, name = request["module"].partition(".")[0], request["entry"].rpartition(".")[2]
    if not (package := find_module(top, None, folders)) or not package.is_package:
        return ""
    files = [path for path in package.path.rglob("*.py") if f"def {name}(".encode() in path.read_bytes()]
    files.sort(key=lambda path: (path.stem != request["module"].rpartition(".")[2], path))
    if not files:
        return f"; no module of `{top}` defines `{name}`"
    others = f", and in {len(files) - 1} more" if len(files) > 1 else ""
    return f"; `{name}` is defined in `{scope_at(files[0]).module}`{others}"


def _main_module(request: Json, folders: list[Path]) -> Scope:
    if not request["module"]:
        return scope_at(Path(request["file"]).absolute())
    name = request["module"]
    if found := find_module(name, None, folders):
        return found
    package, _, last = name.rpartition(".")
    if package and (above := find_module(package, None, folders)) and above.is_package:
        near = difflib.get_close_matches(last, [path.stem for path in above.path.iterdir()], n=1)
        hint = f"; did you mean `{near[0]}`?" if near else _whereabouts(request, folders)
        raise InputError(f"`{package}` has no module `{last}`{hint}")
    top = name.partition(".")[0]
    raise InputError(
        f"{sys.executable} has no module `{name if find_module(top, None, folders) else top}`; install its package "
        "(`pip install --no-deps` is enough), or name another interpreter with --python or a folder with `python_path`"
    )


def _labels(parts: dict[Scope, Part]) -> dict[Scope, str]:
    """Their names, numbered where files in different folders share one."""
    labels: dict[Scope, str] = {}
    for scope in sorted(parts, key=lambda scope: (scope.name, scope.path, getattr(scope.owner, "lineno", 0))):
        namesakes = sum(other.name == scope.name for other in labels)
        labels[scope] = f"{scope.name}#{namesakes + 1}" if namesakes else scope.name
    return labels


def _links(scope: Scope, part: Part, labels: dict[Scope, str]) -> Json:
    return {
        "module": scope.module,
        "parent": scope.parent and labels[scope.parent],
        "imports": {name: target and labels[target] for name, target in part.imports.items()},
        "submodules": {name: labels[below] for name, below in part.submodules.items()},
        "changes_path": None in part.imports.values() and bool(scope_at(scope.path).block.changing("sys", "path")),
        "supplied": part.supplied,
        "inherited": sorted(part.inherited),
        "parameters": sorted(scope.parameters & part.names - part.supplied.keys()),
        "absent": sorted(part.absent),
        "lazy_annotations": "annotations" in scope_at(scope.path).block.binders if part.statements else False,
        "error": scope.error,
    }


def _tests(statement: Statement) -> list[tuple[Statement, bool]]:
    return [(test, wanted) for test, wanted in statement.guards if not test.is_script_test]


def _in_order(part: Part) -> list[Statement]:
    return sorted(part.statements, key=lambda statement: statement.position)


def _layout(scope: Scope, part: Part, labels: dict[Scope, str]) -> list[Json]:
    rows = []
    for statement in _in_order(part):
        line, text = statement.placed_in(scope.block.lines)
        decides = {(labels[other], name) for other, name in part.statements[statement]}
        decides |= {(labels[scope], name) for name in statement.bound if name != "*"}
        rows.append(
            {
                "id": statement.position,
                "line": line,
                "text": text,
                "is_test": isinstance(statement.node, ast.expr),
                "when": [(test.position, wanted) for test, wanted in _tests(statement)],
                "decides": sorted(decides),
            }
        )
    return rows


def _identity(scope: Scope, part: Part) -> list[str]:
    """Order matters only around a statement that changes what a name stood for, so each of those opens a section."""
    sections: list[list[str]] = [[]]
    bound = set(vars(builtins))
    for statement in _in_order(part):
        changes_others = any(
            other != scope or name not in statement.bound for other, name in part.statements[statement]
        )
        tests = "".join(f"# if {'' if wanted else 'not '}({test.canonical})\n" for test, wanted in _tests(statement))
        if changes_others or bound.intersection(statement.bound) or "*" in statement.bound:
            sections += [[f"# then\n{tests}{statement.canonical}"], []]
        else:
            sections[-1].append(tests + statement.canonical)
        bound.update(statement.bound)
    return [text for section in sections for text in sorted(section)]


def take(
    module: Scope, entry: str, functions: list[str], folders: list[Path], supplied: dict[str, str]
) -> tuple[dict[str, tuple[Scope, str]], Slice]:
    """Where the kernel and the functions that are passed to it are, and all that they need."""
    roots = {"": find_function(module, entry)} | {name: _find_argument(module, name, folders) for name in functions}
    taken = Slice(folders, supplied)
    for root in roots.values():
        taken.take(*root)
    return roots, taken


def read(request: Json) -> Json:
    folders = [Path(folder).resolve() for folder in request["python_path"]]
    module = _main_module(request, folders)
    for name, expression in request["globals"].items():
        try:
            ast.parse(expression, mode="eval")
        except (SyntaxError, ValueError) as error:
            raise InputError(f"globals: the value of `{name}` is not a Python expression: {expression}") from error
    try:
        roots, taken = take(module, request["entry"], request["functions"], folders, request["globals"])
    except NoFunction as error:  # fails this kernel's results, and lets the others run
        return {"identity": str(error), "layout": json.dumps({"error": str(error)})}
    if taken.unused and not any(scope.error for scope in taken.parts):
        raise InputError(f"globals: nothing that `{request['entry']}` needs is named `{min(taken.unused)}`")

    labels = _labels(taken.parts)
    named = {name: (labels[scope], inner) for name, (scope, inner) in roots.items()}
    identity, scopes = [f"# {json.dumps(named, sort_keys=True)}"], {}
    for scope, label in labels.items():
        part = taken.parts[scope]
        links = _links(scope, part, labels)
        stated = json.dumps({key: value for key, value in links.items() if value}, sort_keys=True)
        identity += [f"# {label} {stated}", *_identity(scope, part)]
        file = scope.file + "".join(labels[scope_at(scope.path)].partition("#")[1:])
        scopes[label] = links | {"file": file, "statements": _layout(scope, part, labels)}
    layout = json.dumps({"roots": named, "scopes": scopes}, sort_keys=True)
    return {"identity": "\n\n".join(identity) + "\n", "layout": layout}


def parameters(request: Json) -> Json:
    """Of the function that an `init` names."""
    scope, name = find_function(_main_module(request, []), request["entry"])
    node = next((s.node for s in reversed(scope.block.statements) if getattr(s.node, "name", "") == name), None)
    if not isinstance(node, ast.FunctionDef) or node.args.posonlyargs:
        raise InputError(f"`{name}` must be a `def` of {request['file']} that takes its arguments by name")
    taken = node.args
    defaults = [*[None] * (len(taken.args) - len(taken.defaults)), *taken.defaults, *taken.kw_defaults]
    each = list(zip([*taken.args, *taken.kwonlyargs], defaults, strict=True))
    return {
        "required": [parameter.arg for parameter, default in each if default is None],
        "optional": [parameter.arg for parameter, default in each if default is not None],
    }


def failure(error: BaseException) -> Json:
    reason = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return {"error": reason, "log": traceback.format_exc()}
