"""Text for people."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any

from .launches import SPACE, Row


def config_text(config: dict[str, Any]) -> str:
    m, n, k, group, warps, stages = (config.get(name, "-") for name in SPACE)
    return f"{m}x{n}x{k} group={group} warps={warps} stages={stages}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [[str(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  " + "  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    print()


def print_failed_points(tunings: Iterable[Row]) -> None:
    most_reasons = 10
    by_reason = collections.defaultdict(list)
    for tuning in tunings:
        for point in tuning["points"]:
            if point["outcome"] == "failed":
                by_reason[point["reason"]].append(f"{config_text(point['params'])} in {tuning['kernel']}")
    for reason, points in list(by_reason.items())[:most_reasons]:
        print(f"Failed: {points[0]}{f', and {len(points) - 1} more' if points[1:] else ''}\n  {reason}\n")
    if len(by_reason) > most_reasons:
        print(f"The reports have {len(by_reason) - most_reasons} more reasons.\n")
