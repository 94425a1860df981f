"""Changes the sizes in a KernelBench problem's source."""

import ast
import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass

from .inventory import BadInput
from .kernelbench_problem import Problem

_SET = "  # --set"
# A problem is left alone up to the first number of elements, in all tensors of a call, and else shrunk to the second.
_SMALL_ENOUGH, _AIM = 1 << 21, 1 << 16
_COUNTS = r"batch_size|\w*(groups|heads?)"
_FOLDED = (ast.Constant, ast.BinOp, ast.Mult, ast.Pow, ast.LShift, ast.Add, ast.Sub, ast.FloorDiv)


def _assigned(statement: ast.stmt) -> list[str]:
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return []
    return [node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)]


def with_settings(source: str, settings: dict[str, object]) -> tuple[str, set[str]]:
    """Each follows the last statement that gives its name a value. Also returns the names that the source has."""
    lines = source.split("\n")
    last = {
        name: node.end_lineno or 0 for node in ast.parse(source).body for name in _assigned(node) if name in settings
    }
    for name in sorted(last, key=last.__getitem__, reverse=True):
        lines.insert(last[name], f"{name} = {settings[name]!r}{_SET}")
    return "\n".join(lines), set(last)


@dataclass(frozen=True)
class _Size:
    line: int
    start: int  # both in bytes
    end: int
    value: int
    is_count: bool  # of batches, groups or heads, which may become smaller than a length


def _numbers(node: ast.AST, is_count: bool) -> Iterator[_Size]:
    if (
        isinstance(node, ast.expr)
        and node.lineno == node.end_lineno
        and all(isinstance(n, _FOLDED) for n in ast.walk(node))
    ):
        if type(value := eval(compile(ast.Expression(node), "", "eval"))) is int:
            yield _Size(node.lineno - 1, node.col_offset, node.end_col_offset or 0, value, is_count)
        return
    for child in ast.iter_child_nodes(node):
        yield from _numbers(child, is_count)


def _sizes(source: str) -> Iterator[_Size]:
    lines = source.split("\n")
    for node in ast.parse(source).body:
        makes_inputs = isinstance(node, ast.FunctionDef) and node.name in ("get_inputs", "get_init_inputs")
        if makes_inputs or (_assigned(node) and not lines[node.lineno - 1].endswith(_SET)):
            yield from _numbers(node, is_count=bool(re.fullmatch(_COUNTS, " ".join(_assigned(node)))))


def _with_values(source: str, values: dict[_Size, int]) -> str:
    lines = [line.encode() for line in source.split("\n")]
    for size in sorted(values, key=lambda size: size.start, reverse=True):
        if values[size] != size.value:
            lines[size.line] = lines[size.line][: size.start] + b"%d" % values[size] + lines[size.line][size.end :]
    return b"\n".join(lines).decode()


def shrunk(original: Problem) -> Problem:
    """Divides the largest size again and again, where the model still runs and makes fewer elements.

    Equal numbers change together, since they often state one size.
    """
    problem, elements = original, original.shapes().elements
    if elements <= _SMALL_ENOUGH:
        return original
    values = {size: size.value for size in _sizes(original.source)}
    # The kernels of most candidates have tiles of 16, and small numbers often state a window or a stride.
    for least, least_count, aim in ((16, 4, _AIM), (8, 2, 16 * _AIM)):
        fixed: set[_Size] = set()
        while elements > aim:
            room = {size: value // (least_count if size.is_count else least) for size, value in values.items()}
            if not (free := [size for size in values if size not in fixed and room[size] >= 2]):
                break
            largest = max(free, key=room.__getitem__)
            equal = [size for size in free if values[size] == values[largest]]
            divisor = 4 if elements > 64 * aim and room[largest] >= 16 else 2
            groups = ([largest], equal) if largest.is_count else ([size for size in equal if not size.is_count], equal)
            for group in dict.fromkeys(map(tuple, groups)):
                tried = values | dict.fromkeys(group, values[largest] // divisor)
                with contextlib.suppress(BadInput):
                    smaller = Problem(original.path, _with_values(original.source, tried))
                    if (shapes := smaller.shapes()).elements < elements and all(t.numel() for t in shapes.outputs):
                        problem, elements, values = smaller, shapes.elements, tried
                        break
            else:
                fixed.update(groups[0])
    return problem


def changes(before: Problem, after: Problem) -> list[str]:
    """As "dim = 64"."""
    plain = {name: value for name, value in after.globals.items() if isinstance(value, int | float | tuple | list)}
    return [f"{name} = {value}" for name, value in plain.items() if repr(before.globals.get(name)) != repr(value)]
