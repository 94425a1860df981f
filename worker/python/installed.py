"""Imports a kernel's package from the worker's own installation."""

import hashlib
import importlib
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from .user_code import UserError


@dataclass
class _Package:
    stamps: dict[str, tuple[int, int]]
    sha256: str


_packages: dict[str, _Package] = {}


def _stamp(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError:
        return 0, 0
    return status.st_ctime_ns, status.st_size


def load(name: str) -> ModuleType:
    top = name.partition(".")[0]
    known = _packages.get(top)
    if known and any(_stamp(path) != stamp for path, stamp in known.stamps.items()):
        os._exit(0)  # Python cannot unload it; the runner asks a new process
    try:
        module = importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise UserError(f"the worker's {sys.executable} cannot import `{name}`: {error}") from error
    if not known:
        package = sys.modules[top]
        files = [file for folder in getattr(package, "__path__", []) for file in sorted(Path(folder).rglob("*.py"))]
        files = files or [Path(str(package.__file__))]
        hashes = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
        _packages[top] = _Package({str(file): _stamp(str(file)) for file in files}, hashlib.sha256(hashes).hexdigest())
    return module


def describe(name: str) -> tuple[str, list[str]]:
    """The hash and the paths of all Python files in the package of a module that is loaded."""
    package = _packages[name.partition(".")[0]]
    return package.sha256, list(package.stamps)
