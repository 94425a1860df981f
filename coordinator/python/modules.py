"""Finds Python modules and parses them. Nothing is imported."""

import ast
import importlib.util
import sys
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from .names import Function, parameters_of
from .statements import Block, Definition

_MOST_BYTES = 64 << 20
# Workers have these themselves, or stand in for them.
_AT_THE_WORKER = {"triton", "numpy", "torch", *sys.stdlib_module_names}


@dataclass(eq=False)
class Scope:
    """A module, or the function or class in one that a kernel is nested in."""

    path: Path  # a file, or the folder of a package
    parent: "Scope | None" = None
    owner: Definition | None = None
    error: str = ""  # why it cannot be read
    _nested: dict[Definition, "Scope"] = field(default_factory=dict)

    @cached_property
    def is_package(self) -> bool:
        return self.owner is None and self.path.is_dir()

    @cached_property
    def source(self) -> Path:
        return self.path / "__init__.py" if self.path.is_dir() else self.path

    @cached_property
    def root(self) -> Path:
        """The folder of the outermost package around it."""
        packages = [folder for folder in self.source.parents if _has_init(folder)]
        return (packages[-1] if packages else self.path).parent

    @property
    def file(self) -> str:
        return str(self.source.relative_to(self.root))

    @property
    def module(self) -> str:
        return ".".join(self.path.relative_to(self.root).parts).removesuffix(".py")

    @property
    def name(self) -> str:
        return f"{self.parent.name}.{self.owner.name}" if self.parent and self.owner else self.module

    @property
    def parameters(self) -> set[str]:
        return {p.arg for p in parameters_of(self.owner.args)} if isinstance(self.owner, Function) else set()

    @cached_property
    def block(self) -> Block:
        if self.parent and self.owner:
            body = self.owner.body
            if isinstance(self.owner, ast.ClassDef):  # its methods do not see its other names
                body = [node for node in body if isinstance(node, Definition)]
            return Block(body, self.parent.block.lines)
        try:
            if self.source.suffix in (".so", ".pyd"):
                self.error = f"{self.module.partition('.cpython')[0]} is compiled code"
            elif self.source.is_file():
                if self.source.stat().st_size > _MOST_BYTES:
                    raise ValueError("it is larger than 64 MiB")
                text = importlib.util.decode_source(self.source.read_bytes())
                return Block(ast.parse(text).body, text.split("\n"))
        except SyntaxError as error:
            self.error = f"{self.file}:{error.lineno or 1}: {error.msg}"
        except (OSError, ValueError, RecursionError, MemoryError) as error:
            self.error = f"{self.file}: Python cannot read it: {error}"
        return Block([], [])

    def nested(self, owner: Definition) -> "Scope":
        return self._nested.setdefault(owner, Scope(self.path, self, owner))

    def submodule(self, name: str) -> "Scope | None":
        return _in_folder(self.path, name) if self.is_package else None


@cache
def _has_init(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


@cache
def _scope_at(path: Path) -> Scope:
    return Scope(path)


@cache
def scope_at(path: Path) -> Scope:
    path = path.parent.resolve() / path.name
    return _scope_at(path.parent if path.name == "__init__.py" else path)


@cache
def _in_folder(folder: Path, name: str) -> Scope | None:
    if _has_init(folder / name):
        return scope_at(folder / name)
    if (folder / f"{name}.py").is_file():
        return scope_at(folder / f"{name}.py")
    if (folder / name).is_dir():
        return scope_at(folder / name)
    return next(map(scope_at, sorted(folder.glob(f"{name}.*so"))), None)


@cache
def _installed(name: str) -> Scope | None:
    """Of a top-level name, whose search runs none of its code."""
    spec = importlib.util.find_spec(name)
    if spec is None:
        return None
    places = [spec.origin] if spec.origin else list(spec.submodule_search_locations or [])
    return scope_at(Path(places[0])) if places else None


def is_at_the_worker(module: str) -> bool:
    return module.partition(".")[0] in _AT_THE_WORKER


def _top_level(name: str, importer: Scope | None, folders: list[Path]) -> Scope | None:
    found = [_in_folder(folder, name) for folder in folders]
    if importer:
        # A vendored package imports itself by its own name, and a project runs from the folder above its packages.
        enclosing = next((folder for folder in importer.source.parents if folder.name == name), None)
        is_own = enclosing is not None and _has_init(enclosing)
        found += [scope_at(enclosing)] if enclosing and is_own else []
        found += [_in_folder(importer.root, name), _installed(name), _in_folder(importer.source.parent, name)]
        found += [scope_at(enclosing)] if enclosing else []
    else:
        found.append(_installed(name))
    # As in Python, a bare folder is a package only if nothing else has the name.
    return min(filter(None, found), key=lambda scope: not scope.source.is_file(), default=None)


def find_module(written: str, importer: Scope | None, folders: list[Path]) -> Scope | None:
    """`written` is as in an import statement. `folders` are searched first."""
    name = written.lstrip(".")
    parts = name.split(".") if name else []
    found: Scope | None
    if name != written:
        above = importer.source.parents if importer else ()
        level = len(written) - len(name)
        found = scope_at(above[level - 1]) if level < len(above) else None
    else:
        found = _top_level(parts.pop(0), importer, folders)
    for part in parts:
        found = found.submodule(part) if found else None
    return found
