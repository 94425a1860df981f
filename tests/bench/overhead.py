"""What ksweep itself costs: planning, a sweep of one trivial kernel, and a call."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import BIN, FLAGS, HERE, object_of, peer, print_table, sweep, timed

REPEATS = 9
PLAN_SHAPES = ((1000, 100), (10, 10_000), (10_000, 10))
# What a user's own script must at least do: read the files, and evaluate each launch.
SCRIPT = """
import json, sys, yaml
inventory = yaml.load(open("big.yaml"), yaml.CSafeLoader)
cases = []
for kernel in yaml.load(open("big-spec.yaml"), yaml.CSafeLoader):
    shapes = [[compile(length, "", "eval") for length in arg.get("shape", [])] for arg in kernel["launch"]["args"]]
    for name, params in inventory["scenarios"].items():
        cases.append([kernel["kernel"], name, [[eval(length, {}, params) for length in shape] for shape in shapes]])
json.dump(cases, sys.stdout)
"""
KERNEL = """
- kernel: work@{0}
  source: {1}
  launch:
    args:
      - {{name: x, dtype: fp32, shape: [rows, "cols + {0}"]}}
      - {{name: y, dtype: fp32, shape: [rows, "cols + {0}"], access: out}}
      - {{name: elements, dtype: i32, expr: "rows * (cols + {0})"}}
      - {{name: extra, dtype: i32, value: 0}}
      - {{name: trial, dtype: i32, value: 0}}
"""


def seconds_and_mebibytes(command, folder):
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def write_big_inventory(folder, kernels, scenarios):
    (folder / "big-spec.yaml").write_text("".join(KERNEL.format(i, HERE / "kernels.cpp") for i in range(kernels)))
    lines = "".join(f"  s{i}: {{rows: {i + 1}, cols: 64}}\n" for i in range(scenarios))
    (folder / "big.yaml").write_text(f"model: big\nspecs: [big-spec.yaml]\nscenarios:\n{lines}")


def planning(folder):
    rows = []
    for kernels, scenarios in PLAN_SHAPES:
        write_big_inventory(folder, kernels, scenarios)
        plan = [BIN / "ksweep", "plan", "big.yaml"]
        figures = [
            list(map(statistics.median, zip(*(seconds_and_mebibytes(command, folder) for _ in range(3)), strict=True)))
            for command in (plan, [*plan, "--json"], [sys.executable, "-c", SCRIPT])
        ]
        cells = [f"{seconds:.2f} s, {mebibytes:.0f} MiB" for seconds, mebibytes in figures]
        rows.append([f"{kernels} x {scenarios}", *cells, f"{figures[1][0] / figures[2][0]:.2f}"])
    print_table(["Kernels x scenarios", "`plan`", "`plan --json`", "Python script", "`--json` / script"], rows)


def running(folder):
    def once(new_state):
        if new_state:
            shutil.rmtree(folder / "state", ignore_errors=True)
        report, seconds = sweep(folder, {"one": {"elements": 16}}, {"only": {}})
        evidence = json.loads((folder / "report" / report["results"][0]["evidence"]).read_text())["evidence"]
        return seconds, seconds - report["work"]["compile_seconds"] - evidence["entrants"][0]["seconds"]

    by_hand = ["c++", "-O3", "-march=native", "-shared", "-fPIC", *FLAGS, HERE / "kernels.cpp", "-o", folder / "k.so"]
    compiling = statistics.median(timed(by_hand) for _ in range(REPEATS))
    rows = []
    for title, new_state in (("A new state folder", True), ("The same again", False)):
        total, added = map(statistics.median, zip(*(once(new_state) for _ in range(REPEATS)), strict=True))
        rows.append([title, f"{total:.3f} s", f"{added:.3f} s", f"{compiling:.3f} s", f"{total / compiling:.1f}"])
    print_table(["One trivial kernel", "`run`", "Beyond compile and calls", "The compiler alone", "Ratio"], rows)


def calling(folder):
    report, _ = sweep(folder, {"one": {"elements": 0}}, {"only": {}}, entry="nothing")
    result = report["results"][0]
    ours = 1e3 * result["timing"]["e2e_throughput"]["median_us"]
    theirs = statistics.median(
        peer(0, [(object_of(folder, report, result), "nothing", 0)], "--benchmark_min_time=0.05")[0]
    )
    row = ["An empty kernel", f"{ours:.2f} ns", f"{theirs:.2f} ns", f"{ours / theirs:.2f}"]
    print_table(["A call", "ksweep", "Google Benchmark", "Ratio"], [row])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        for benchmark in (planning, running, calling):
            benchmark(Path(directory))
