"""What both importers fill: an inventory, and the files beside it."""

import keyword
import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .yaml_text import lines_of

Json = dict[str, Any]

MOST_BYTES = 64 << 20  # of a file, as in common/base/limits.h
_MOST_CANDIDATES = 255  # in one kernel, beside the reference
_MOST_NAME_BYTES = 100

# The inputs that a function makes follow this one, so that the checks can draw them anew.
INPUT_SEED = {"name": "input_seed", "dtype": "i32", "shape": [2], "init": {"randint": [0, 1 << 30]}}


class BadInput(Exception):
    """The message starts with the file and the line."""


@dataclass
class Request:
    format: str
    paths: list[str]
    out: str
    settings: list[str]
    targets: list[str]
    size: str
    allows_torch: bool

    @property
    def has_gpu(self) -> bool:
        return any(target.startswith(("sm_", "gfx")) for target in self.targets)


@dataclass
class Candidate:
    name: str
    keys: Json
    code: bytes = b""  # all of its sources

    @property
    def needs_gpu(self) -> bool:
        return bool(re.search(rb"^[^#\n]*\b(import|from)\b[^#\n]*\btriton\b|__global__", self.code, re.MULTILINE))


def read_bytes(path: Path) -> bytes:
    if path.stat().st_size > MOST_BYTES:
        raise BadInput(f"{path}:1: the file has more than {MOST_BYTES >> 20} MiB")
    return path.read_bytes()


def unused(name: str, taken: Container[str]) -> str:
    return next(
        free for number in range(1, 1 << 30) if (free := f"{name}_{number}" if number > 1 else name) not in taken
    )


def identifier(name: str, taken: Container[str] = ()) -> str:
    plain = re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)[:_MOST_NAME_BYTES]
    return unused(plain + "_" * keyword.iskeyword(plain), taken)


def printable(name: str, taken: Container[str] = ()) -> str:
    """A name for a kernel, a scenario or a variant, which also serves for a folder."""
    plain = "".join(letter if letter.isprintable() and letter not in "/@" else "_" for letter in name)
    plain = plain.encode()[:_MOST_NAME_BYTES].decode(errors="ignore").strip().lstrip(".") or "_"
    return unused(plain + "_" * (plain == "previous"), taken)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


class Inventory:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.kernels: dict[str, tuple[Json, list[Candidate]]] = {}
        self.files: dict[str, bytes] = {}  # by their path in the folder
        self.origin: Json = {}
        self.remarks: list[str] = []
        self.skipped: list[str] = []

    def add_runtime(self, path: str, module: str) -> None:
        """A copy of one of this package's modules."""
        self.files[path] = Path(__file__).with_name(f"{module}.py").read_bytes()

    def _targets(self, candidates: list[Candidate]) -> list[str]:
        kinds = {"interpreter" if candidate.needs_gpu else "cpu" for candidate in candidates if candidate.code}
        return self._request.targets or sorted(kinds) or ["cpu"]

    def _kernels(self, name: str, keys: Json, candidates: list[Candidate], has_both: bool) -> list[Json]:
        def when(candidate: Candidate) -> Json:
            return {"when": f"target != '{'cpu' if candidate.needs_gpu else 'interpreter'}'"} if has_both else {}

        baseline = unused("reference", {candidate.name for candidate in candidates})
        shared = {"language": "python", "deterministic": False}
        shared["timeout_seconds"] = {"compile": 900, "call": 120, "oracle": 900}
        kernels = []
        for part, first in enumerate(range(0, max(len(candidates), 1), _MOST_CANDIDATES)):
            variants = {each.name: each.keys | when(each) for each in candidates[first : first + _MOST_CANDIDATES]}
            named = {"kernel": f"{name}@{part + 1}" if part else name}
            kernels.append(named | shared | keys | {"variants": {baseline: {}} | variants})
        return kernels

    def write(self) -> str:
        """Returns what to tell the user."""
        candidates = [candidate for _, own in self.kernels.values() for candidate in own]
        targets = self._targets(candidates)
        has_both = {"cpu", "interpreter"} <= set(targets)
        document = {"model": self._request.format, "targets": targets, "strict": True, "sandbox": True}
        document["kernels"] = [
            kernel for name, (keys, own) in self.kernels.items() for kernel in self._kernels(name, keys, own, has_both)
        ]
        document |= {"origin": self.origin} if self.origin else {}
        self.files["inventory.yaml"] = "".join(f"{line}\n" for line in lines_of(document)).encode()
        for name, content in self.files.items():
            path = Path(self._request.out, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        noun = "problem" if self._request.format == "kernelbench" else "definition"
        left_out = f", and left out {len(self.skipped)}" if self.skipped else ""
        imported = f"{_counted(len(self.kernels), noun)} and {_counted(len(candidates), 'candidate')}{left_out}"
        return "\n".join(
            [*self.remarks, f"Imported {imported}. To sweep them on {' and '.join(targets)}:", f"  ksweep run {path}"]
        )
