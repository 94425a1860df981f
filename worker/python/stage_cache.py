"""Remembers what Triton's later stages made of some IR, in the worker's cache, for all its runners and sweeps.

A file is named after a stage and its input. Each of its lines has the options that the compiler read from there on,
with their values, and what came of it. A compile with the same input and those values would do just the same.
"""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .launch import Json


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class StageCache:
    def __init__(self, folders: Json) -> None:
        self._memos, self._blobs, self._toolchain = Path(folders["memos"]), Path(folders["blobs"]), folders["toolchain"]

    def place_of(self, stage: str, text: str) -> Path:
        return self._memos / _sha256(f"stage 2 {self._toolchain} {stage} {text}".encode())

    @staticmethod
    def find(place: Path, options: Any) -> list[Json]:
        """The latest first. A line that does not have its hash is damaged."""
        found = []
        with contextlib.suppress(OSError):
            for line in reversed(place.read_bytes().splitlines()):
                digest, _, text = line.partition(b" ")
                entry = json.loads(text) if digest == _sha256(text).encode() else None
                if entry and all(repr(getattr(options, name)) == value for name, value in entry["options"].items()):
                    found.append(entry)
            os.utime(place)  # the cache drops the oldest files first
        return found

    @staticmethod
    def add(place: Path, options: Any, read: Iterable[str], **outcome: Any) -> None:
        text = json.dumps({"options": {name: repr(getattr(options, name)) for name in read}} | outcome).encode()
        with contextlib.suppress(OSError), place.open("ab") as file:  # a full disk costs only time
            file.write(b"%s %s\n" % (_sha256(text).encode(), text))

    def blob(self, digest: str) -> bytes | None:
        """The runner puts each object and each stage that it is given among its blobs."""
        with contextlib.suppress(OSError):
            if _sha256(data := (self._blobs / digest).read_bytes()) == digest:
                return data
        return None
