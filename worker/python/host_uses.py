"""The host's packages and files that users' code uses, so that a key can cover their content.

A use is the name of a top-level module, or the absolute path of a file that was read or a folder that was listed. What
was looked for and not found is a use too, since it may appear later.
"""

import contextlib
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from . import user_code

# The use of code that started a process, whose reads nobody sees. Its hash never repeats.
UNKNOWN = "<another process>"

_NEW_PROCESS = {"subprocess.Popen", "os.system", "os.fork", "os.forkpty", "os.posix_spawn", "os.exec"}
_NOT_FILES = ("/proc/", "/sys/", "/dev/")
# Only the size of a larger library counts, as torch's take gigabytes and its Python files have its version.
_LARGE_BYTES = 64 << 20


def _libraries() -> set[str]:
    """Those that this process has loaded, by ctypes or for an extension module."""
    paths = (line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines())
    return {path for path in paths if ".so" in os.path.basename(path)}


_watches: list["Watch"] = []


@contextlib.contextmanager
def running(programs: Iterable[str]) -> Iterator[None]:
    """The processes that start meanwhile count as uses of those programs."""
    before = [watch.has_started_a_process for watch in _watches]
    yield
    for watch, had_started in zip(_watches, before, strict=True):
        watch.has_started_a_process = had_started
        for program in programs:
            watch.note(program)


class Watch:
    """Sees what this process uses from now on, apart from the standard library and the toolchain's packages."""

    def __init__(self, *toolchain: str) -> None:
        self._known = {*toolchain, __package__, *sys.stdlib_module_names}
        self._before = set(sys.modules)
        self._libraries_before = _libraries()
        self._paths: set[str] = set()
        self._imports: set[str] = set()
        self.has_started_a_process = False
        _watches.append(self)
        sys.addaudithook(self._hear)
        # No audit event tells of a test for a file's existence.
        self._stat = os.stat
        os.stat = self._stat_and_note_absence

    def note(self, path: object) -> None:
        if isinstance(path, str | bytes | os.PathLike):
            self._paths.add(os.fsdecode(path))

    def _stat_and_note_absence(self, path: Any, **options: Any) -> os.stat_result:
        try:
            return self._stat(path, **options)
        except FileNotFoundError:
            self.note(path)
            raise

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "import":
            self._imports.add(arguments[0].partition(".")[0])
        elif event in _NEW_PROCESS:
            self.has_started_a_process = True
        elif event in ("os.listdir", "os.scandir"):
            if not sys._getframe(1).f_code.co_filename.startswith("<frozen importlib"):
                self.note(arguments[0])
        elif event == "ctypes.dlopen" or (event == "open" and not arguments[2] & os.O_WRONLY):
            self.note(arguments[0])

    def uses(self) -> list[str]:
        new = sys.modules.keys() - self._before - user_code.shipped_modules().keys()
        names = {name.partition(".")[0] for name in new if getattr(sys.modules[name], "__file__", None)}
        names |= self._imports - sys.modules.keys()
        # An import's own reads are covered by its name.
        imported = {getattr(module, "__file__", None) for module in list(sys.modules.values())}
        paths = (
            path
            for path in (self._paths | _libraries() - self._libraries_before) - imported
            if os.path.isabs(path) and not path.endswith(".pyc") and not f"{path}/".startswith(_NOT_FILES)
        )
        found = names - self._known | {path for path in paths if not user_code.is_scratch(f"{path}/")}
        return sorted(found | {UNKNOWN} if self.has_started_a_process else found)


def _code_below(folder: str, seen: set[str]) -> Iterator[Path]:
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders.sort()
        yield from (Path(parent, name) for name in sorted(files) if name.endswith((".py", ".so")))


def files_of(use: str) -> list[Path]:
    if os.path.isabs(use):
        return [Path(use)]
    try:
        spec = importlib.util.find_spec(use)
    except ValueError:  # it was made in memory
        return []
    if spec is None or not spec.submodule_search_locations:
        return [Path(spec.origin)] if spec and spec.origin else []
    seen: set[str] = set()
    return [path for folder in spec.submodule_search_locations for path in _code_below(folder, seen)]


def _content(path: Path) -> bytes:
    if path.is_dir():
        return repr(sorted(os.listdir(path))).encode()
    if not os.access(path, os.R_OK) or not path.is_file():
        return b"absent"
    if ".so" in path.suffixes and (size := path.stat().st_size) > _LARGE_BYTES:
        return str(size).encode()
    return hashlib.sha256(path.read_bytes()).digest()


def sha256_of(uses: Iterable[str]) -> str | None:
    """None if there are no uses."""
    parts = []
    for use in uses:
        parts += [os.fsencode(use), *([os.urandom(32)] if use == UNKNOWN else map(_content, files_of(use)))]
        if ".so" in Path(use).suffixes:  # another search path may lead to another library of that name
            parts.append(os.environb.get(b"LD_LIBRARY_PATH", b""))
    return hashlib.sha256(b"\0".join(parts)).hexdigest() if parts else None
