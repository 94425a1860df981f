"""Runs the sweeps of one command in its folder, where a later command finds those that are done."""

import hashlib
import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._programs import InputError
from .._report import Report, load
from .._sweeps import Sweep, run, submit
from .launches import ROUTING, Row
from .layer import read_json


@dataclass
class Sweeps:
    folder: Path
    target: str
    on_fleet: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # of `ksweep run` or `submit`
    identity: str = ""  # what else the results depend on

    def _finished(self, name: str, note: Row) -> Report | None:
        try:
            report = load(self.folder / name)
        except InputError:
            return None
        has_gaps = any(result["status"] == "not_run" for result in report.results)
        return report if report.data["sweep"]["evidence_sha256"] == note.get("evidence") and not has_gaps else None

    def run(
        self, name: str, kernels: list[Row], until: str, seconds: float | None = None, progress: bool = True
    ) -> Report:
        """Leaves NAME.json, which is an ordinary inventory, and its report in NAME."""
        text = json.dumps({"model": "moe", "targets": [self.target], "until": until, "kernels": kernels}, indent=1)
        key = hashlib.sha256(f"{text} {self.identity} {self.on_fleet}".encode()).hexdigest()
        inventory, out, of_note = (self.folder / f"{name}{ending}" for ending in (".json", "", ".progress"))
        note = read_json(of_note) if of_note.exists() else {}
        note = note if note.get("key") == key else {"key": key}
        if report := self._finished(name, note):
            return report
        self.folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(__file__).with_name(ROUTING), self.folder / ROUTING)
        inventory.write_text(text)
        options: dict[str, Any] = self.options | {"budget": seconds and f"{max(seconds, 1):.0f}s"}
        if not self.on_fleet:
            report = run(inventory, out=out, progress=progress, **options)
        else:
            if "sweep" not in note:
                note["sweep"] = submit(inventory, **options).id
                of_note.write_text(json.dumps(note))
            report = Sweep(note["sweep"], out, options.get("state")).wait()
        of_note.write_text(json.dumps({"key": key, "evidence": report.data["sweep"]["evidence_sha256"]}))
        return report
