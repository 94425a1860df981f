"""The statements of a module or function, flattened so that each can be shipped without its neighbours."""

import ast
import copy
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from .names import Function, Import, Names, callee_of, chain_of, names_in

Definition = Function | ast.ClassDef
_TRITON_ITSELF = (Import("triton"), Import("triton", ("language",)))


@dataclass(eq=False)
class Statement:
    """One statement, one name of an import, or the test of an `if`."""

    node: ast.stmt | ast.expr
    position: int
    guards: tuple[tuple["Statement", bool], ...] = ()  # the tests around it, and how each must come out

    @cached_property
    def names(self) -> Names:
        return names_in(self.node)

    @property
    def bound(self) -> list[str]:
        return [self.node.name] if isinstance(self.node, Definition) else sorted(self.names.binds)

    @property
    def value(self) -> ast.expr | None:
        return self.node.value if isinstance(self.node, ast.Assign | ast.AnnAssign) else None

    @property
    def is_script_test(self) -> bool:
        return self.canonical in ("__name__ == '__main__'", "'__main__' == __name__")

    @property
    def is_for_scripts(self) -> bool:
        return any(wanted and test.is_script_test for test, wanted in self.guards)

    @cached_property
    def canonical(self) -> str:
        """Its code without comments, docstring or layout."""
        node = self.node
        if isinstance(node, Definition) and len(node.body) > 1 and ast.get_docstring(node, clean=False) is not None:
            node = copy.copy(node)
            node.body = node.body[1:]
        return ast.unparse(node)

    def placed_in(self, lines: list[str]) -> tuple[int, str]:
        """Its first line, and text to run. A block keeps its own, so that messages can point into it."""
        node = self.node
        if isinstance(node, ast.expr) or not (hasattr(node, "body") or hasattr(node, "cases")):
            return node.lineno, self.canonical
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        return first, "\n".join(lines[first - 1 : node.end_lineno])


class Block:
    def __init__(self, body: list[ast.stmt], lines: list[str]) -> None:
        self.lines = lines
        self.statements: list[Statement] = []
        self._add(body, ())
        self.binders: dict[str, list[Statement]] = defaultdict(list)
        for statement in self.statements:
            for name in statement.bound:
                self.binders[name].append(statement)
        # Those that do more than define a function, and also run when the module is imported.
        self.actions = [s for s in self.statements if not isinstance(s.node, Definition) and not s.is_for_scripts]
        self._writers: dict[str, list[Statement]] = {}
        self._changers: dict[str, set[str]] = {}

    def _append(self, node: ast.stmt | ast.expr, guards: tuple[tuple[Statement, bool], ...]) -> Statement:
        self.statements.append(Statement(node, len(self.statements), guards))
        return self.statements[-1]

    def _add(self, body: list[ast.stmt], guards: tuple[tuple[Statement, bool], ...]) -> None:
        for node in body:
            if isinstance(node, ast.If):
                test = self._append(node.test, guards)
                self._add(node.body, (*guards, (test, True)))
                self._add(node.orelse, (*guards, (test, False)))
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for alias in node.names:
                    single = copy.copy(node)
                    single.names = [alias]
                    self._append(single, guards)
            else:
                self._append(node, guards)

    def bindings(self, name: str) -> list[Statement]:
        """What is under `if __name__ == "__main__"` counts only where nothing else binds the name."""
        every = self.binders.get(name, [])
        return [statement for statement in every if not statement.is_for_scripts] or every

    def is_container(self, name: str) -> bool:
        for statement in self.bindings(name):
            value = statement.value
            if isinstance(statement.node, Function | ast.Import | ast.ImportFrom) or callee_of(value) == "constexpr":
                continue
            if not isinstance(value, ast.Constant | ast.UnaryOp | ast.Compare | ast.Lambda):
                return True
        return False

    def changers(self, name: str) -> set[str]:
        """The functions and classes whose use may change what the name stands for."""
        if name not in self._changers:
            found: set[str] = set()
            is_container = self.is_container(name)
            definitions = [s for s in self.statements if isinstance(s.node, Definition)]
            for statement in self._mentioning(definitions, name) if is_container or name in self._declared else []:
                changed = statement.names.stores | (statement.names.touches if is_container else set())
                if any(chain[0] == name for chain in changed):
                    found.update(statement.bound)
            pending = list(found)
            while pending:
                callee = pending.pop()
                for statement in self._mentioning(definitions, callee):
                    if statement.bound[0] not in found and any(use[0] == callee for use in statement.names.uses):
                        found.update(statement.bound)
                        pending += statement.bound
            self._changers[name] = found
        return self._changers[name]

    @cached_property
    def _declared(self) -> set[str]:
        lists = re.findall(r"\bglobal\s+([\w, \t]+)", "\n".join(self.lines))
        return set(re.findall(r"\w+", " ".join(lists)))

    @cached_property
    def _texts(self) -> dict[Statement, str]:
        return {s: s.placed_in(self.lines)[1] for s in self.statements if isinstance(s.node, Definition)}

    def _mentioning(self, definitions: list[Statement], name: str) -> Iterator[Statement]:
        """Searching the text spares walking most functions."""
        return (statement for statement in definitions if name in self._texts[statement])

    def writers(self, name: str) -> list[Statement]:
        """All that has a say in what the name stands for once the block has run."""
        if name not in self._writers:
            self._writers[name] = self._triton_import(name) or [
                *self.bindings(name),
                *self._changes(name),
                *self._changes_to_aliases(name),
                *self._changes_to_environment(name),
            ]
        return self._writers[name]

    def _triton_import(self, name: str) -> list[Statement]:
        """Packages wrap `import triton` in tests for a GPU. Where a kernel is built, those come out true."""
        imports = [s for s in self.bindings(name) if isinstance(s.node, ast.Import | ast.ImportFrom)]
        if len(imports) != 1 or not imports[0].guards:
            return []
        [origin] = imports[0].names.binds[name]
        is_module = origin in _TRITON_ITSELF or (origin.module == "triton" and isinstance(imports[0].node, ast.Import))
        return [Statement(imports[0].node, imports[0].position)] if is_module else []

    def _changes(self, name: str) -> Iterator[Statement]:
        is_container, changers = self.is_container(name), self.changers(name)
        for statement in self.statements if changers else self.actions:
            names = statement.names
            if statement.is_for_scripts:
                continue
            is_action = not isinstance(statement.node, Definition)
            changed = names.stores | (names.touches if is_container else set()) if is_action else set()
            used = {chain[0] for chain in names.uses_now}
            if any(chain[0] == name for chain in changed) or used & changers or (is_action and _binds_any(statement)):
                yield statement

    def _changes_to_aliases(self, name: str) -> Iterator[Statement]:
        """Whatever is computed from a container may be a part of it, like `config` in `for config in CONFIGS`."""
        reached = [name] if self.is_container(name) else []
        for known in reached:
            for statement in self.statements:
                is_definition = isinstance(statement.node, Definition)
                if statement.is_for_scripts or (is_definition and known not in self._texts[statement]):
                    continue
                if any(chain[0] == known for chain in statement.names.uses):
                    reached += [alias for alias in statement.bound if alias not in reached]
        for alias in reached[1:]:
            yield from self._changes(alias)

    def changing(self, *chain: str) -> list[Statement]:
        """Those that change `os.environ`, say, also under its last name alone."""
        return [
            s
            for s in self.actions
            if any(found[: len(chain)] == chain or found[0] == chain[-1] for found in s.names.stores | s.names.touches)
        ]

    def _changes_to_environment(self, name: str) -> list[Statement]:
        origins = [origin for statement in self.bindings(name) for origin in statement.names.binds.get(name, [])]
        return self.changing("os", "environ") if any(origin.module == "os" for origin in origins) else []

    def exports(self, name: str) -> bool:
        """Whether `import *` takes the name."""
        lists = [statement.value for statement in self.writers("__all__")]
        if not lists:
            return not name.startswith("_")
        if len(lists) > 1 or not isinstance(lists[0], ast.List | ast.Tuple):
            return True
        return any(not isinstance(item, ast.Constant) or item.value == name for item in lists[0].elts)


def _binds_any(statement: Statement) -> bool:
    if not statement.names.uses_now & {("globals",), ("exec",)}:
        return False
    reads = {
        node.value
        for node in ast.walk(statement.node)
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)
    }
    return any(
        isinstance(node, ast.Call) and chain_of(node.func) in (("globals",), ("exec",)) and node not in reads
        for node in ast.walk(statement.node)
    )
