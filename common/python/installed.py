"""Imports a kernel's package from the worker's own installation."""

import hashlib
import importlib
import sys
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType

from .user_code import UserError, watch

# The one file of such a manifest, which holds the module's name.
MAIN_FILE = "installed.module"


@dataclass
class _Package:
    files: list[str]
    sha256: str


_packages: dict[str, _Package] = {}


def import_module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise UserError(f"the worker's {sys.executable} cannot import `{name}`: {error}") from error


def load(name: str) -> ModuleType:
    """Also hashes the package."""
    top, module = name.partition(".")[0], import_module(name)
    if top not in _packages:
        package = sys.modules[top]
        files = [file for folder in getattr(package, "__path__", []) for file in sorted(Path(folder).rglob("*.py"))]
        files = files or [Path(str(package.__file__))]
        hashes = b"".join(hashlib.sha256(file.read_bytes()).digest() for file in files)
        _packages[top] = _Package(list(map(str, files)), hashlib.sha256(hashes).hexdigest())
        watch(_packages[top].files)
    return module


def describe(name: str) -> tuple[str, list[str]]:
    """The hash and the paths of all Python files in the package of a module that is loaded."""
    package = _packages[name.partition(".")[0]]
    return package.sha256, package.files
