"""Exports of a large report, and the opening of a page. Needs `ops/setup --tests --full`.

usage: large_report.py [RESULTS]

Of timed results, each second one has a comparison. Kernels share their heats, so that the sweep is short; the report
still derives each case on its own.
"""

import json
import os
import statistics
import subprocess
import sys
import time

import yaml
from bench import BIN, HERE, print_table
from idle_fleet import IdleFleet

sys.path.append(str(HERE.parent / "e2e"))

SCENARIOS = 100
FORMATS = ("json", "csv", "junit", "gbench", "t4", "markdown", "html")


def sweep(fleet, results, *options):
    [kernel] = yaml.safe_load((fleet.folder / "spec.yaml").read_text())
    kernels = [kernel | {"kernel": f"row_norms@{k}"} for k in range(results // SCENARIOS // 2)]
    scenarios = {f"s{s}": {"rows": 1, "cols": 1000 + s} for s in range(SCENARIOS)}
    (fleet.folder / "spec.json").write_text(json.dumps(kernels))
    (fleet.folder / "large.json").write_text(json.dumps({"model": "m", "specs": ["spec.json"], "scenarios": scenarios}))
    number = fleet.ksweep("submit", "large.json", *options)
    while fleet.status()["state"] == "running":
        time.sleep(0.5)
    return number


def export(fleet, number, form):
    """Seconds, peak MiB, and MB written."""
    start = time.perf_counter()
    command = [fleet.programs / "ksweep", "--state=state", "report", number, "--format", form]
    process = subprocess.Popen(command, cwd=fleet.folder, stdout=subprocess.PIPE)
    size = sum(map(len, iter(lambda: process.stdout.read(1 << 20), b"")))
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024, size / 1e6


def seconds_to_open(browser, path):
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(path.as_uri())
    page.wait_for_selector("#results td")
    page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    seconds = time.perf_counter() - start
    page.close()
    return seconds


def main():
    from browser import chromium

    large = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with IdleFleet() as fleet:
        fleet.ksweep("init")
        fleet.start(BIN / "ksweep-worker", "--state=state")
        sweeps = {results: sweep(fleet, results) for results in (200, 20_000, large // 10, large)}
        compiled = sweep(fleet, large, "--until=compile")
        rows = []
        for form in FORMATS:
            light = export(fleet, compiled, form)
            small = export(fleet, sweeps[large // 10], form)
            seconds, mib, size = export(fleet, sweeps[large], form)
            rows.append(
                [
                    f"`{form}`",
                    *(f"{s:.1f}" for s in (light[0], seconds, seconds / small[0])),
                    f"{max(mib, light[1]):.0f}",
                    f"{size:,.0f}",
                ]
            )
        print_table(
            [f"{large:,} results", "Only compiled, s", "Timed, s", "/ a tenth's", "Peak MiB", "Timed, MB written"], rows
        )

        rows = []
        with chromium() as browser:
            for results in (200, 20_000):
                path = fleet.folder / f"{results}.html"
                path.write_text(fleet.ksweep("report", sweeps[results], "--format", "html"))
                seconds = statistics.median(seconds_to_open(browser, path) for _ in range(5))
                rows.append([f"{results:,}", f"{path.stat().st_size / 1e6:.1f}", f"{seconds:.2f}"])
        print_table(["Results in the page", "MB", "Seconds until it is drawn"], rows)


if __name__ == "__main__":
    main()
