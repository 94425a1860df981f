"""The host's packages and files that users' code uses, so that a key can cover their content.

A use is the name of a top-level module, or the absolute path of another file that was read.
"""

import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from . import user_code

_NOT_FILES = ("/proc/", "/sys/", "/dev/")
# Only the size of a larger library counts, as torch's take gigabytes and its Python files have its version.
_LARGE_BYTES = 64 << 20


class Watch:
    """Sees what this process uses from now on, apart from the standard library and the toolchain's package."""

    def __init__(self, toolchain: str) -> None:
        self._known = {toolchain, __package__, *sys.stdlib_module_names}
        self._before = set(sys.modules)
        self._opened: set[str] = set()
        sys.addaudithook(self._hear)

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], str | os.PathLike) and not arguments[2] & os.O_WRONLY:
            self._opened.add(os.fsdecode(arguments[0]))

    def uses(self) -> list[str]:
        new = sys.modules.keys() - self._before - user_code.shipped_modules().keys()
        names = {name.partition(".")[0] for name in new if getattr(sys.modules[name], "__file__", None)} - self._known
        # An import's own reads are covered by its name.
        imported = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
        files = (
            path
            for path in self._opened - imported
            if os.path.isabs(path) and os.path.isfile(path) and not path.endswith(".pyc")
        )
        return sorted({*names, *(p for p in files if not p.startswith(_NOT_FILES) and not user_code.is_scratch(p))})


def files_of(use: str) -> list[Path]:
    if os.path.isabs(use):
        return [Path(use)]
    try:
        spec = importlib.util.find_spec(use)
    except ValueError:  # it was made in memory
        return []
    if spec is None or not spec.submodule_search_locations:
        return [Path(spec.origin)] if spec and spec.origin else []
    found = (path for folder in spec.submodule_search_locations for path in Path(folder).rglob("*"))
    return sorted(path for path in found if path.suffix in (".py", ".so"))


def sha256_of(uses: Iterable[str]) -> str | None:
    """None if there are no uses."""
    hashes = []
    for use in uses:
        hashes.append(use.encode())
        for path in filter(Path.is_file, files_of(use)):
            if path.suffix == ".so" and (size := path.stat().st_size) > _LARGE_BYTES:
                hashes.append(str(size).encode())
                continue
            hashes.append(hashlib.sha256(path.read_bytes()).digest())
    return hashlib.sha256(b"\0".join(hashes)).hexdigest() if hashes else None
