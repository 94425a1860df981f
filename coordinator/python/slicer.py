"""Collects the statements that some names need, across modules. common/python/slices.py runs the result."""

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from .modules import Scope, find_module, is_at_the_worker
from .names import Chain, Import, chain_of
from .statements import Definition, Statement

_MOST_MODULES = 1000
_MOST_NAMES = 200_000


class InputError(Exception):
    """A mistake in the spec, which the message explains in full."""


@dataclass
class Part:
    """What is taken from one scope."""

    # With the names, here or in other scopes, that are unknown if the statement cannot run.
    statements: dict[Statement, set[tuple[Scope, str]]] = field(default_factory=dict)
    names: set[str] = field(default_factory=set)
    imports: dict[str, Scope | None] = field(default_factory=dict)
    submodules: dict[str, Scope] = field(default_factory=dict)
    supplied: dict[str, tuple[str, bool]] = field(default_factory=dict)  # an expression, and whether it is a constexpr
    inherited: set[str] = field(default_factory=set)
    absent: set[str] = field(default_factory=set)


class Slice:
    def __init__(self, folders: list[Path], supplied: dict[str, str]) -> None:
        self.folders = folders
        self.parts: dict[Scope, Part] = {}
        self.unused = set(supplied)
        self.from_the_worker: set[str] = set()
        self._supplied = supplied
        self._pending: list[tuple[Scope, Chain]] = []
        self._seen: set[tuple[Scope, Chain]] = set()

    def take(self, scope: Scope, name: str) -> None:
        self._want(scope, (name,))
        while self._pending:
            while self._pending:
                self._follow(*self._pending.pop())
            self._take_changes_from_outside()

    def _part(self, scope: Scope) -> Part:
        if scope not in self.parts:
            if len(self.parts) == _MOST_MODULES:
                raise InputError(f"the kernel needs more than {_MOST_MODULES} modules; say `import: true`")
            self.parts[scope] = Part()
            if scope.parent:
                self._part(scope.parent)
        return self.parts[scope]

    def _want(self, scope: Scope, chain: Chain) -> None:
        self._part(scope)
        chain = chain[:16]  # aliases may lengthen it for ever
        if chain and chain != ("*",) and (scope, chain) not in self._seen:
            if len(self._seen) == _MOST_NAMES:
                raise InputError(f"the kernel needs more than {_MOST_NAMES:,} names; say `import: true`")
            self._seen.add((scope, chain))
            self._pending.append((scope, chain))

    def _want_import(self, scope: Scope, origin: Import, rest: Chain = ()) -> None:
        if is_at_the_worker(origin.module):
            self.from_the_worker.add(origin.module.partition(".")[0])
            return
        target = self.parts[scope].imports[origin.module] = find_module(origin.module, scope, self.folders)
        if target:
            self._want(target, origin.path + rest)

    def _include(self, scope: Scope, statement: Statement, decides: set[tuple[Scope, str]]) -> None:
        statements = self.parts[scope].statements
        is_new = statement not in statements
        statements.setdefault(statement, set()).update(decides)
        if not is_new:
            return
        for test, _ in statement.guards:
            self._include(scope, test, set())
        for chain in statement.names.uses:
            self._want(scope, chain)
        for origin in statement.names.imports:
            self._want_import(scope, origin)

    def _follow(self, scope: Scope, chain: Chain) -> None:
        name, rest, part = chain[0], chain[1:], self.parts[scope]
        part.names.add(name)
        is_own = name in scope.block.binders or name in scope.parameters
        if scope.parent and not is_own:
            part.inherited.add(name)
            return self._want(scope.parent, chain)
        if self._supply(scope, name):
            return
        for statement in scope.block.writers(name):
            self._include(scope, statement, {(scope, name)})
            for origin in statement.names.binds.get(name, []):
                self._want_import(scope, origin, rest)
            if rest and name in statement.bound and statement.value and (alias := chain_of(statement.value)):
                self._want(scope, alias + rest)
        for statement in scope.block.binders.get("*", []):
            for origin in statement.names.binds["*"]:
                target = None if is_at_the_worker(origin.module) else find_module(origin.module, scope, self.folders)
                if target is None or self._is_starred(target, name, set()):
                    is_own |= target is not None
                    self._include(scope, statement, {(scope, name)} if target else set())
                    self._want_import(scope, Import(origin.module, chain))
        if below := scope.submodule(name):
            part.submodules[name] = below
            self._want(below, rest)
        elif not is_own and "__getattr__" not in scope.block.binders:
            part.absent.add(name)

    def _is_starred(self, scope: Scope, name: str, seen: set[Scope]) -> bool:
        """Whether `from scope import *` binds the name."""
        if scope in seen or not scope.block.exports(name):
            return False
        seen.add(scope)
        if name in scope.block.binders:
            return True
        origins = [origin for s in scope.block.binders.get("*", []) for origin in s.names.binds["*"]]
        return any(
            is_at_the_worker(origin.module)
            or ((target := find_module(origin.module, scope, self.folders)) and self._is_starred(target, name, seen))
            for origin in origins
        )

    def _supply(self, scope: Scope, name: str) -> bool:
        """A bare name is supplied where it is defined, not where it is imported."""
        bindings = scope.block.bindings(name)
        key = next((key for key in sorted(self._supplied) if f".{scope.name}.{name}".endswith(f".{key}")), None)
        if key is None:
            return False
        if key == name and len(bindings) == 1 and isinstance(bindings[0].node, ast.ImportFrom):
            [origin] = bindings[0].names.binds[name]
            is_followed = not is_at_the_worker(origin.module) and find_module(origin.module, scope, self.folders)
            if is_followed and origin.path == (name,):
                return False
        is_constexpr = name in scope.parameters or any("constexpr(" in s.canonical for s in bindings)
        self.parts[scope].supplied[name] = (self._supplied[key], is_constexpr)
        self.unused.discard(key)
        return True

    def _origins(self, scope: Scope, chain: Chain, depth: int = 0) -> list[tuple[Scope, str]]:
        """Where the names along a chain are defined, among the scopes that are taken from."""
        if not chain or scope not in self.parts or depth > 16:
            return []
        found = [(scope, chain[0])]
        for statement in scope.block.bindings(chain[0]):
            for origin in statement.names.binds.get(chain[0], []):
                if not is_at_the_worker(origin.module) and (target := find_module(origin.module, scope, self.folders)):
                    found += self._origins(target, origin.path + chain[1:], depth + 1)
        if below := scope.submodule(chain[0]):
            found += self._origins(below, chain[1:], depth + 1)
        return found

    def _take_changes_from_outside(self) -> None:
        """Statements such as `helpers.BLOCK = 64` or `helpers.configure()`, which change another module."""
        changed_by_call = defaultdict(set)
        for scope, part in self.parts.items():
            for name in part.names - part.supplied.keys():
                for function in scope.block.changers(name):
                    changed_by_call[scope, function].add((scope, name))
        for scope in [scope for scope, part in self.parts.items() if part.names]:
            for statement in scope.block.statements if changed_by_call else scope.block.actions:
                if statement.is_for_scripts:
                    continue
                names, changed = statement.names, set()
                for chain in () if isinstance(statement.node, Definition) else names.stores | names.touches:
                    for other, name in self._origins(scope, chain)[1:]:
                        part = self.parts[other]
                        if name == "*":
                            changed |= {(other, any_name) for any_name in part.names - part.supplied.keys()}
                        counts = chain in names.stores or other.block.is_container(name)
                        if counts and name in part.names - part.supplied.keys() and not other.submodule(name):
                            changed.add((other, name))
                for chain in names.uses_now if changed_by_call else ():
                    for origin in self._origins(scope, chain)[1:]:
                        changed |= changed_by_call.get(origin, set())
                if changed:
                    self._include(scope, statement, changed)
