"""What can be said with no GPU: which points or which configs of a table compile and fit, or are right."""

import collections
import csv
from pathlib import Path

from .._programs import InputError
from .gpus import Gpu
from .launches import SPACE, Launches, Row, with_defaults
from .layer import Layer, read_json
from .printing import config_text, print_failed_points, print_table
from .server import Config, Server
from .sweeps import Sweeps

_RESOURCES = ("shared_bytes", "registers", "spills")
_PASSING = {"fit": "fit", "compile": "compile and fit", "validate": "are right"}


def _outcome(point: Row, not_run: set[str]) -> str:
    if point["name"] in not_run:
        return "not_run"
    return "ok" if point["outcome"] == "unranked" else str(point["outcome"])


def survey(
    server: Server,
    layer: Layer,
    gpu: Gpu,
    sweeps: Sweeps,
    sizes: list[int],
    points: int,
    until: str,
    seconds: float | None,
) -> bool:
    """Returns whether the present configs pass."""
    kernels = [
        Launches(server, layer, gpu, tokens, server.present_config(layer, gpu, tokens)).tuned_kernel(points, [])
        for tokens in sizes
    ]
    report = sweeps.run("points", kernels, until, seconds)
    present = [result for result in report.results if result["variant"] == "present"]
    rows = []
    with (path := sweeps.folder.parent / "points.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["tokens", *SPACE, "outcome", *_RESOURCES, "reason"])
        for tokens, result, tuning in zip(sizes, present, report.tuning, strict=True):
            own = (row for row in report.results if row["kernel"] == tuning["kernel"])
            not_run = {row["variant"] for row in own if row["status"] == "not_run"}
            tuning["points"] = [point | {"outcome": _outcome(point, not_run)} for point in tuning["points"]]
            for point in tuning["points"]:
                resources = (point.get("resources", {}).get(name) for name in _RESOURCES)
                reason = point.get("reason", "").lstrip("=+-@ \t")
                writer.writerow([tokens, *map(point["params"].get, SPACE), point["outcome"], *resources, reason])
            counts = collections.Counter(point["outcome"] for point in tuning["points"])
            tried = f"{tuning['tried'] - counts['not_run']} of {tuning['candidates']}"
            rows.append([tokens, tried, counts["ok"], counts["unfit"], counts["failed"], result["reason"] or "ok"])
    print_failed_points(report.tuning)
    print_table(["tokens", "points tried", _PASSING[until], "unfit", "failed", "the present config"], rows)
    print(f"Nothing was timed, so there is no table.\nPoints: {path}\nPage: {report.folder / 'report.html'}")
    return all(result["ok"] for result in present)


def _configs_in(path: Path) -> dict[int, Config]:
    table = {key: config for key, config in read_json(path).items() if key != "triton_version"}
    for key, config in table.items():
        if not key.isdecimal() or not 0 < int(key) <= 1 << 20 or not isinstance(config, dict):
            raise InputError(f"{path}: expected batch sizes with their configs, and `{key[:40]}` is none")
        for name in SPACE:
            value = config.get(name, 1 if name.startswith("num_") else None)
            if type(value) is not int or value < (name != "num_stages"):
                raise InputError(f"{path}: the config for {key} needs a positive number as {name}")
    if not table:
        raise InputError(f"{path} has no configs")
    return {int(key): config for key, config in table.items()}


def check_table(
    path: Path, server: Server, layer: Layer, gpu: Gpu, sweeps: Sweeps, until: str, sizes: list[int] | None
) -> bool:
    """Returns whether all of its configs pass."""
    table = _configs_in(path)
    table = {n: table[min(table, key=lambda size: abs(size - n))] for n in sizes} if sizes else table
    kernels = [Launches(server, layer, gpu, tokens, config).kernel() for tokens, config in table.items()]
    report = sweeps.run(f"check-{path.stem}", kernels, until)
    rows = []
    for (tokens, config), result in zip(table.items(), report.results, strict=True):
        most = (
            max((s["resources"][name] for s in result["steps"] if name in s["resources"]), default="")
            for name in _RESOURCES
        )
        rows.append([tokens, config_text(with_defaults(config, gpu)), *most, result["reason"] or "ok"])
    passed = sum(result["ok"] for result in report.results)
    print(f"{path.name}: {passed} of {len(table)} configs {_PASSING[until]} on {gpu.target}, for {layer}")
    print_table(["tokens", "config", "shared bytes", "registers", "spills", "outcome"], rows)
    return passed == len(table)
