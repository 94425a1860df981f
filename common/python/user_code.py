"""Imports users' files, one job's at a time, so that jobs never see each other's modules."""

import difflib
import importlib.util
import operator
import os
import sys
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from . import triton_release
from .unknown import Unknown

# Sources are laid out beside the tools.
_SCRATCH = f"{Path(__file__).parent.parent}/"
TOOLS = f"{Path(__file__).parent}/"
_write_bytecode = SourceFileLoader.set_data


class UserError(Exception):
    """A mistake that the message explains in full."""


class NotRun(BaseException):
    """This host lacks what the code needs. No `except Exception` of users' code may hide that."""


@dataclass
class _Current:
    directory: str = ""
    module: ModuleType | None = None
    preloaded: frozenset[str] = frozenset()
    stamps: dict[str, tuple[int, int]] = field(default_factory=dict)  # of the host's files that were imported


_current = _Current()


def is_scratch(path: str) -> bool:
    return path.startswith(_SCRATCH)


def _is_shipped(path: str) -> bool:
    return is_scratch(path) and not path.startswith(TOOLS)


def _location(module: object) -> str:
    attributes = getattr(module, "__dict__", {})
    folders = getattr(attributes.get("__path__"), "_path", None)  # of a namespace package
    return str(attributes.get("__file__") or (folders[0] if isinstance(folders, list) and folders else ""))


def shipped_modules() -> dict[str, ModuleType]:
    return {name: module for name, module in list(sys.modules.items()) if _is_shipped(_location(module))}


def imported_modules() -> list[ModuleType]:
    return [module for name, module in list(sys.modules.items()) if name not in _current.preloaded and module]


def _stamp(path: str) -> tuple[int, int]:
    try:
        status = os.stat(path)
    except OSError:
        return 0, 0
    return status.st_ctime_ns, status.st_size


def watch(paths: Iterable[str]) -> None:
    """The next job gets a new process if any of these files of the host changes."""
    _current.stamps |= {path: _stamp(path) for path in paths if path not in _current.stamps}


def _write_bytecode_of_packages(loader: SourceFileLoader, path: str, data: bytes, **options: Any) -> None:
    """An edit within the same second would leave that of a user's file looking current. Without any, a package that
    was installed uncompiled would take seconds to import, each time."""
    if "-packages/" in path:
        _write_bytecode(loader, path, data, **options)


def enter(directory: str) -> None:
    """Forgets the last job's files."""
    if any(_stamp(path) != stamp for path, stamp in _current.stamps.items()):
        os._exit(0)  # Python cannot unload a module; the runner asks a new process
    SourceFileLoader.set_data = _write_bytecode_of_packages  # type: ignore[method-assign,assignment]
    _current.preloaded = _current.preloaded or frozenset(sys.modules)
    for name in shipped_modules():
        del sys.modules[name]
    sys.path[:] = [directory, *(path for path in sys.path if not _is_shipped(path))]
    os.chdir(directory)
    _current.directory, _current.module = directory, None


def _import(directory: str, file: str) -> ModuleType:
    enter(directory)
    # The folder is a package too, so that a file can import its neighbours either way.
    package = ModuleType("ksweep_sources")
    package.__path__, package.__file__ = [directory], f"{directory}/__init__.py"
    sys.modules[package.__name__] = package
    name = f"{package.__name__}.{Path(file).stem.replace('.', '_')}"
    loader = SourceFileLoader(name, f"{directory}/{file}")
    spec = importlib.util.spec_from_loader(name, loader)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def load_module(request: dict[str, Any]) -> ModuleType:
    if _current.module is None or _current.directory != request["directory"]:
        _current.module = _import(request["directory"], request["file"])
    return _current.module


def suggestion(word: str, known: Iterable[str], form: str = "; {}") -> str:
    near = difflib.get_close_matches(word, sorted(known), n=1)
    return form.format(f"did you mean `{near[0]}`?") if near else ""


def find(module: ModuleType, name: str, file: str) -> Any:
    try:
        return operator.attrgetter(name)(module)
    except AttributeError:
        raise UserError(f"{file} has no function `{name}`{suggestion(name, dir(module))}") from None


def load_entry(request: dict[str, Any]) -> Any:
    """The function that a request names."""
    return find(load_module(request), request["entry"], request["file"])


def dependencies(toolchain: str) -> dict[str, list[str]]:
    """The shipped files that were imported, and the host's that were, apart from the toolchain's own.

    With those come the folders in which a new module would shadow one.
    """
    known = {toolchain, *sys.stdlib_module_names}
    others = (
        m for name, m in list(sys.modules.items()) if name not in _current.preloaded and name.split(".")[0] not in known
    )
    files = [path for path in map(_location, others) if path and not is_scratch(path)]
    return {
        "sources": [os.path.relpath(_location(module), _current.directory) for module in shipped_modules().values()],
        "host_files": [*files, *(path for path in sys.path if files and not is_scratch(path + "/"))],
    }


def relative(text: str) -> str:
    """Names users' files as they do."""
    return text.replace(f"{_current.directory}/", "") if _current.directory else text


def last_place(error: BaseException) -> str:
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_shipped(frame.filename)]
    return f"{frames[-1].filename}:{frames[-1].lineno}: " if frames else ""


def explain(error: BaseException) -> str:
    """One line, with the last place in users' code that the error passed."""
    if isinstance(error, UserError | Unknown):
        return str(error)
    if isinstance(error, SyntaxError) and not error.filename:
        return f"{last_place(error)}{error.msg}; save the file as UTF-8"
    if isinstance(error, SyntaxError):
        return f"{error.filename}:{error.lineno}: {error.msg}"
    message = str(error).strip().partition("\n")[0]
    return f"{last_place(error)}{type(error).__name__}{': ' if message else ''}{message}"


def mismatch(error: BaseException) -> str:
    """A reason if these tools, and not users' code, have asked something of a Triton that they do not know."""
    if "triton" not in sys.modules or not isinstance(error, AttributeError | TypeError | ImportError | LookupError):
        return ""
    frames = traceback.extract_tb(error.__traceback__)
    is_in_tools = (
        bool(frames) and frames[-1].filename.startswith(TOOLS) and not (frames[-1].line or "").startswith("raise ")
    )
    calls_override = isinstance(error, TypeError) and str(error).startswith(("Builder.", "_Reduce.", "_Syntax."))
    if not (is_in_tools or calls_override) or triton_release.is_known():
        return ""
    return f"ksweep does not know Triton {triton_release.version()}, and its own code has failed with it: {error!r}"


def failure(error: BaseException, reason_for: Callable[[BaseException], str] = explain) -> dict[str, Any]:
    log = f"{error}\n" if isinstance(error, UserError | Unknown) else traceback.format_exc()
    if reason := str(error) if isinstance(error, NotRun) else mismatch(error):
        return {"error": reason, "log": log, "is_not_run": True}
    return {"error": relative(reason_for(error)), "log": relative(log)}
