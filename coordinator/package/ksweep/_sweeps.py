"""`ksweep run` and `ksweep submit`."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ._programs import InputError, call
from ._report import Report, load

PathLike = str | os.PathLike[str]
Inventory = PathLike | Mapping[str, Any]


def _flags(options: Mapping[str, Any]) -> list[str]:
    """`seed=3` is `--seed=3`, `strict=True` is `--strict`, and a list repeats its flag."""
    flags = []
    for name, given in options.items():
        flag = {"targets": "--target", "kernels": "--kernel", "scenarios": "--scenario", "jobs": "-j"}.get(
            name, f"--{name.replace('_', '-')}"
        )
        if isinstance(given, Mapping):
            given = [f"{key}={value}" for key, value in given.items()]
        for value in given if isinstance(given, list | tuple) else [given]:
            if value is not None and value is not False:
                text = value.folder if isinstance(value, Report) else value
                flags.append(flag if value is True else f"{flag}{'=' if flag.startswith('--') else ''}{text}")
    return flags


def _start(command: str, inventory: Inventory, options: Mapping[str, Any], progress: bool) -> str:
    if not isinstance(inventory, Mapping):
        return call([command, *_flags(options), "--", os.fspath(inventory)], progress=progress)
    try:
        text = json.dumps({"model": "python", **inventory}, indent=1, ensure_ascii=False, default=os.fspath)
    except (TypeError, ValueError) as error:
        raise InputError(f"an inventory holds only dicts, lists, strings, numbers and paths: {error}") from None
    # The program reads it as YAML, which has these numbers.
    text = re.sub(r"(?m)(Infinity|NaN)(?=,?$)", lambda found: f".{found[1][:3].lower()}", text)
    return call([command, *_flags(options), "-"], text, progress)


def _report_of(summary: str) -> Report:
    return load(summary.rpartition("Report: ")[2].removesuffix("\n"))


def run(
    inventory: Inventory,
    targets: Sequence[str] | None = None,
    until: str | None = None,
    out: PathLike | None = None,
    state: PathLike | None = None,
    *,
    progress: bool = True,
    **options: Any,
) -> Report:
    """Sweeps an inventory on this machine. It is a path, or a dict whose paths are relative to the current folder.

    Further keywords are options of `ksweep run`, as in `seed=3`, `strict=True` or `against=report`. After Ctrl-C, the
    same call resumes the sweep.
    """
    options |= {"targets": targets, "until": until, "out": out, "state": state}
    return _report_of(_start("run", inventory, options, progress))


@dataclass(frozen=True)
class Sweep:
    """One that a fleet runs. It goes on without this process."""

    id: int
    out: PathLike | None = None
    state: PathLike | None = None

    def _call(self, command: str, *flags: str, progress: bool = False) -> str:
        return call([command, self.id, *flags, *_flags({"state": self.state})], progress=progress)

    def status(self) -> dict[str, Any]:
        """As `ksweep status --json` gives it."""
        return dict(json.loads(self._call("status", "--json")))

    def wait(self, out: PathLike | None = None, *, progress: bool = True) -> Report:
        """Ctrl-C ends only the waiting."""
        return _report_of(
            self._call("wait", f"--out={out or self.out or f'ksweep-reports/{self.id}'}", progress=progress)
        )

    def cancel(self) -> None:
        self._call("cancel")


def submit(
    inventory: Inventory,
    targets: Sequence[str] | None = None,
    until: str | None = None,
    out: PathLike | None = None,
    state: PathLike | None = None,
    **options: Any,
) -> Sweep:
    """Starts a sweep on the fleet that the state folder belongs to. The arguments are those of `run`."""
    options |= {"targets": targets, "until": until, "state": state}
    return Sweep(int(_start("submit", inventory, options, progress=False)), out, state)
