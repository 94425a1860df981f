"""Stands in for `load_inline` and `load` of torch.utils.cpp_extension.

Tracing builds an extension, in a fork. The library then travels with the function's sources, so that the host that runs
the function needs no compiler.
"""

import hashlib
import importlib.util
import inspect
import os
import re
import shutil
import sys
import sysconfig
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NoReturn

import torch

from . import host_uses
from .known_values import UnknownValue
from .user_code import NotRun

_MODULE = "torch.utils.cpp_extension"
_FOLDER = "ksweep-extensions"  # as in worker/jobs/trace.cpp
_HAS_CUDA, _HAS_HIP = bool(torch.version.cuda), bool(torch.version.hip)  # before a stand-in GPU changes them
# The parameters that both functions start with, and those that do not shape the library.
_FIRST = {"load_inline": ("name", "cpp_sources", "cuda_sources"), "load": ("name", "sources")}
_IGNORED = ("name", "verbose", "build_directory", "keep_intermediates")


@dataclass
class _State:
    target: str = "cpu"
    directory: str = ""  # of the sources
    is_tracing: bool = False
    used: dict[str, set[str]] = field(default_factory=dict)  # the libraries that each source has asked for


_state = _State()


def enter(request: dict[str, Any], is_tracing: bool = False) -> None:
    _state.target, _state.directory, _state.is_tracing = request["target"], request["directory"], is_tracing


def used() -> list[str]:
    return sorted(_state.used.get(_state.directory, ()))


def _real_module() -> Any:
    spec = PathFinder.find_spec(_MODULE, torch.utils.__path__)
    assert spec is not None and spec.loader is not None
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def _files_of(arguments: dict[str, Any]) -> list[str]:
    sources = arguments.get("sources", [])
    return [os.fspath(path) for path in ([sources] if isinstance(sources, str | Path) else sources)]


def _is_for_gpu(arguments: dict[str, Any]) -> bool:
    return bool(arguments.get("cuda_sources")) or any(path.endswith((".cu", ".hip")) for path in _files_of(arguments))


def _programs(is_for_gpu: bool) -> list[str]:
    is_amd = _state.target.startswith("gfx")
    needs = {"ninja": "ninja-build", os.environ["CXX"]: "g++"}
    if is_for_gpu and not (_HAS_HIP if is_amd else _HAS_CUDA):
        raise NotRun(f"its extension needs a torch that was built for {'ROCm' if is_amd else 'CUDA'}")
    if is_for_gpu and not is_amd:
        needs[f"{os.environ['CUDA_HOME']}/bin/nvcc"] = "NVIDIA's CUDA toolkit, which needs no GPU"
    if not Path(sysconfig.get_path("include"), "Python.h").exists():
        raise NotRun("building its extension needs Python's headers; install python3-dev")
    if missing := [program for program in needs if not shutil.which(program)]:
        raise NotRun(f"building its extension needs {Path(missing[0]).name}; install {needs[missing[0]]}")
    return [os.path.realpath(shutil.which(program) or "") for program in needs]


def _build_in_fork(function: str, given: Any, named: Any, stem: Path) -> NoReturn:
    try:
        digits = re.fullmatch(r"sm_(\d+)(\d[af]?)", _state.target)
        os.environ.update(TORCH_CUDA_ARCH_LIST=".".join(digits.groups()) if digits else "9.0")
        os.environ.update(PYTORCH_ROCM_ARCH=_state.target, LC_ALL="C")
        torch.version.hip = torch.version.hip if _HAS_HIP else None
        real = _real_module()
        real._import_module_from_library = lambda *_: None
        with tempfile.TemporaryDirectory() as folder:
            call = inspect.signature(getattr(real, function)).bind(*given, **named)
            call.arguments.update(build_directory=folder, verbose=False)
            getattr(real, function)(*call.args, **call.kwargs)
            library = next(Path(folder).glob("*.so"))
            shutil.copyfile(library, f"{stem}.{library.name}")
    except BaseException as error:
        Path(f"{stem}.log").write_text("".join(traceback.format_exception_only(error)))
    finally:
        os._exit(0)


def _built(function: str, given: Any, named: Any, key: str, is_for_gpu: bool) -> Path:
    folder = Path(tempfile.gettempdir(), _FOLDER)
    log = folder / f"{key}.log"
    if shipped := next(Path(_state.directory, _FOLDER).glob(f"{key}.*.so"), None):
        return shipped
    with host_uses.running(_programs(is_for_gpu)):
        folder.mkdir(exist_ok=True)
        if not any(folder.glob(f"{key}.*.so")) and not log.exists():
            os.waitpid(os.fork() or _build_in_fork(function, given, named, folder / key), 0)
    if library := next(folder.glob(f"{key}.*.so"), None):
        _state.used.setdefault(_state.directory, set()).add(library.name)
        return library
    text = re.sub(r"\S*/tmp\w+/", "", log.read_text()) if log.exists() else "the build was killed"
    first = re.search(
        r"^(?!RuntimeError|\[\d).*\b(error|fatal|multiple definition|undefined reference)\b.*", text, re.MULTILINE
    )
    raise RuntimeError(f"its extension does not compile: {first[0] if first else text.strip()}\n{text}")


class _Unloaded(ModuleType):
    """Its functions would follow the pointers of tensors that have no data."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)

        def stop(*_given: Any, **_named: Any) -> NoReturn:
            raise UnknownValue("it calls an extension")

        return stop


def _loader(function: str) -> Callable[..., Any]:
    def load(*given: Any, **named: Any) -> Any:
        arguments = dict(zip(_FIRST[function], given, strict=False)) | named
        is_for_gpu = _is_for_gpu(arguments)
        shaping = sorted((name, repr(value)) for name, value in arguments.items() if name not in (*_IGNORED, "sources"))
        texts = [Path(path).read_bytes() for path in _files_of(arguments)]
        key = hashlib.sha256(
            repr((shaping, given[len(_FIRST[function]) :], texts, is_for_gpu and _state.target)).encode()
        )
        library = _built(function, given, named, key.hexdigest()[:32], is_for_gpu)
        if is_for_gpu and _state.target in ("cpu", "interpreter"):
            raise NotRun("it compiles, and its extension needs a GPU to run")
        if not arguments.get("is_python_module", True):
            return torch.ops.load_library(library)
        name = library.name.split(".")[1]
        if _state.is_tracing:
            return _Unloaded(name)
        spec = importlib.util.spec_from_file_location(name, library)
        assert spec is not None and spec.loader is not None
        spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
        return module

    return load


def install() -> None:
    """torch's module takes a third of a second to import, so that waits until something else is asked of it."""
    module = torch.utils.cpp_extension = sys.modules[_MODULE] = ModuleType(_MODULE)

    def from_real_module(name: str) -> Any:
        if name.startswith("__") and name != "__all__":
            raise AttributeError(name)
        del module.__getattr__
        vars(module).update(vars(_real_module()) | vars(module))
        return getattr(module, name)

    vars(module).update({name: _loader(name) for name in _FIRST}, __getattr__=from_real_module)
