"""Runs Triton's own stages one by one, to skip those whose input has been seen, and to stop at the shared memory.

Unlike `triton.compile`, it prints each IR once and without its locations, and that text is both hashed and kept.
"""

import gzip
import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from triton._C.libtriton import ir
from triton.compiler.compiler import make_backend

from . import triton_release
from .launch import Json
from .split_lowering import paused_after_allocation
from .stage_cache import StageCache

_KEPT = {"ttir": "ttir", "ttgir": "ttgir", "llir": "llir", "ptx": "ptx", "amdgcn": "asm"}  # by Triton's names
_LOCATIONS = re.compile(r'^#loc.*\n| loc\((?:"[^"\n]*"|[^()\n]|\((?:"[^"\n]*"|[^()\n])*\))*\)', re.MULTILINE)


@dataclass
class Built:
    metadata: Json
    code: bytes | None  # None if the compile stopped early
    stages: dict[str, bytes] = field(default_factory=dict)  # their texts in gzip's format, by ksweep's names


def _packed(text: str) -> bytes:
    return gzip.compress(text.encode(), compresslevel=1, mtime=0)


def stages_of(compiled: Any) -> dict[str, bytes]:
    """Of what `triton.compile` returns."""
    texts = {name: compiled.asm[name] for name in _KEPT if name in compiled.asm}
    return {
        _KEPT[name]: _packed(_LOCATIONS.sub("", text) if name.startswith("tt") else text)
        for name, text in texts.items()
    }


class _Stop(BaseException):
    pass


class _WatchedOptions:
    """Notes which options a stage reads."""

    def __init__(self, options: Any) -> None:
        self._options, self.read = options, set[str]()

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._options, name)
        self.read.add(name)
        return value


class _Metadata(dict[str, Any]):
    """What one stage writes. Triton's own starts with the options, which a stage may read there."""

    def __init__(self, options: _WatchedOptions) -> None:
        self._options = options

    def __missing__(self, name: str) -> Any:
        return getattr(self._options, name)


@dataclass
class _Input:
    """Of a stage, with what that stage and the later ones have read and written."""

    place: Path
    stage: str  # that made it, by ksweep's name
    text: str
    read: set[str] = field(default_factory=set)
    metadata: Json = field(default_factory=dict)


def has_stages(source: Any, options: Json) -> bool:
    """An assertion's message has its file and line, which the hashes here leave out."""
    is_plain = source.language.name == "TRITON" and not any(
        map(options.get, ("debug", "ir_override", "min_shared_mem"))
    )
    return is_plain and triton_release.has_known_stages()


class StagedCompile:
    def __init__(
        self,
        source: Any,
        target: Any,
        options: Json,
        cache: StageCache,
        stops: Callable[[Json], bool],
        keeps_stages: bool,
    ) -> None:
        self._keeps_stages = keeps_stages
        self._source, self._target, self._cache, self._stops = source, target, cache, stops
        self._backend = make_backend(target)
        self._options = self._backend.parse_options(dict(options))
        self._watched = _WatchedOptions(self._options)
        self._stages: dict[str, Any] = {}
        self._backend.add_stages(self._stages, self._watched, source.language)
        self._read_by_all = set(self._watched.read)
        self._context = ir.context()
        ir.load_dialects(self._context)
        self._backend.load_dialects(self._context)
        self._inputs: list[_Input] = []

    def _first_ir(self, launch: str, scratch: Path) -> Any:
        """`launch` has all that the front end depends on, except options."""
        place = self._cache.place_of("ttir", launch)
        for entry in self._cache.find(place, self._options):
            (path := scratch / "kernel.ttir").write_text(entry["ir"])
            module = ir.parse_mlir_module(str(path), self._context)
            module.context = self._context
            return module
        backend, options = self._backend, self._watched
        functions = backend.get_codegen_implementation(options)
        module = self._source.make_ir(self._target, options, functions, backend.get_module_map(), self._context)
        module = self._stages["ttir"](module, {})
        self._cache.add(place, self._options, options.read, ir=str(module))
        return module

    def _note(self, read: set[str], metadata: Json) -> None:
        for each in self._inputs:
            each.read |= read
            each.metadata |= metadata

    def _end(self, metadata: Json, code: bytes | None, stages: dict[str, bytes]) -> Built:
        """`stages` are those after the inputs so far."""
        keeps_stages = self._keeps_stages and code is not None
        digest = hashlib.sha256(code).hexdigest() if code else None
        for each in reversed(self._inputs):
            stages = {each.stage: _packed(each.text)} | stages if keeps_stages else {}
            digests = {stage: hashlib.sha256(text).hexdigest() for stage, text in stages.items()}
            self._cache.add(each.place, self._options, each.read, metadata=each.metadata, code=digest, stages=digests)
        metadata = self._inputs[0].metadata if self._inputs else metadata
        return Built(vars(self._options) | metadata, None if self._stops(metadata) else code, stages)

    def _known_end(self, place: Path) -> Built | None:
        for entry in self._cache.find(place, self._options):
            code = entry["code"] and self._cache.blob(entry["code"])
            digests = entry["stages"] if self._keeps_stages else {}
            stages = {stage: text for stage, digest in digests.items() if (text := self._cache.blob(digest))}
            if self._keeps_stages and not 0 < len(stages) == len(digests):
                code = None
            if code or ("shared" in entry["metadata"] and self._stops(entry["metadata"])):
                self._note(set(entry["options"]), entry["metadata"])
                return self._end(entry["metadata"], code, stages)
        return None

    def _lower(self, module: Any, metadata: Json) -> Any:
        def look() -> None:
            names = {"shared": "shared", "tmem_size": "tensor_memory_size", "num_warps": "total-num-warps"}
            known = {key: module.get_int_attr(f"ttg.{name}") for key, name in names.items()}
            if self._stops(known):
                metadata.update({key: amount for key, amount in known.items() if amount is not None})
                raise _Stop

        with paused_after_allocation(self._backend, module, look):
            return self._stages["llir"](module, metadata)

    def run(self, launch: str, scratch: Path) -> Built:
        made = self._first_ir(launch, scratch)
        for before, (name, stage) in zip(self._stages, list(self._stages.items())[1:], strict=False):
            text = made if isinstance(made, str) else made.str_nodebug()
            place = self._cache.place_of(name, text)
            if known := self._known_end(place):
                return known
            self._inputs.append(_Input(place, _KEPT[before], text))
            self._watched.read = set(self._read_by_all)
            metadata = _Metadata(self._watched)
            try:
                made = (self._lower if name == "llir" else stage)(made, metadata)
            except _Stop:
                made = None
            self._note(self._watched.read, metadata)
            if made is None:
                break
        return self._end({}, made, {})
