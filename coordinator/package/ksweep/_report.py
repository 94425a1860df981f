"""A report's folder."""

import html
import io
import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

from ._programs import InputError, call

Row = dict[str, Any]


class Report:
    """`data` is all of `report.json`. Printing a report gives its summary, and a notebook shows its page."""

    def __init__(self, folder: Path, data: Row) -> None:
        self.folder, self.data = folder, data

    @property
    def ok(self) -> bool:
        """Whether the command that made the report exited with 0."""
        if gate := self.data.get("against"):
            return not gate["new_failures"] and not gate["regressions"]
        return not self.data["counts"]["failed"] and not self.data["counts"].get("regressions")

    @property
    def results(self) -> list[Row]:
        return list(self.data["results"])

    @property
    def comparisons(self) -> list[Row]:
        return list(self.data["comparisons"])

    @property
    def tuning(self) -> list[Row]:
        return list(self.data["tuning"])

    def export(self, format: str) -> str:
        """In a format of `ksweep report --format`, such as `csv`, `markdown` or `triton`."""
        return call(["report", self.folder, "--format", format])

    def to_pandas(self) -> Any:
        """A `pandas.DataFrame` with the rows and columns of the CSV export. pandas must be installed."""
        import pandas

        names = dict.fromkeys(("model", "spec", "kernel", "scenario", "target", "variant", "code_object_sha256"), str)
        return pandas.read_csv(io.StringIO(self.export("csv")), dtype=names, keep_default_na=False, na_values=[""])

    @cached_property
    def _summary(self) -> str:
        return self.export("text").rstrip("\n")

    def __repr__(self) -> str:
        return self._summary

    def _repr_html_(self) -> str:
        """The page runs apart from the notebook, whose data it cannot reach."""
        page = html.escape((self.folder / "report.html").read_text("utf-8"))
        return (
            f'<iframe sandbox="allow-scripts" srcdoc="{page}" style="width: 100%; height: 720px; border: 0"></iframe>'
        )


def load(folder: str | os.PathLike[str]) -> Report:
    """Opens a report's folder, or its `report.json`."""
    path = Path(folder).expanduser().absolute()
    path = path.parent if path.name == "report.json" else path
    try:
        data = json.loads((path / "report.json").read_bytes())
    except (OSError, ValueError) as error:
        raise InputError(f"{folder} is not a report's folder: {error}") from None
    if not isinstance(data, dict) or not {"counts", "results"} <= data.keys():
        raise InputError(f"{path / 'report.json'} is not a report of ksweep")
    return Report(path, data)
