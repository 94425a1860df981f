"""configs/cpu-tune.yaml, with all its points and with a search, beside Kernel Tuner with its defaults."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import yaml
from bench import BIN, HERE, print_table, timed

CONFIGS = HERE.parents[1] / "configs"
[SPEC] = yaml.safe_load((CONFIGS / "cpu/tune.yaml").read_text())
N = 192
BUDGET = 60  # a quarter of the points
# Kernel Tuner has a C function time itself.
TIMED = """
#include <time.h>
extern "C" float timed(const float* a, const float* b, float* c, int n) {
  timespec start, end;
  void (*volatile kernel)(const float*, const float*, float*, int) = matmul;
  clock_gettime(CLOCK_MONOTONIC, &start);
  kernel(a, b, c, n);
  clock_gettime(CLOCK_MONOTONIC, &end);
  return (end.tv_sec - start.tv_sec) * 1e3 + (end.tv_nsec - start.tv_nsec) / 1e6;
}
"""


def tune_with_peer():
    """With ksweep's compiler flags, and without checking any output."""
    import kernel_tuner
    import numpy as np

    arguments = [*np.random.default_rng(0).standard_normal((3, N, N), dtype=np.float32), np.int32(N)]
    source = (CONFIGS / "cpu/matmul.c").read_text() + TIMED
    options = ["-O3", "-march=native", "-falign-functions=64"]
    space = SPEC["tune"]["space"]
    results, _ = kernel_tuner.tune_kernel(
        "timed", source, N, arguments, space, lang="C", compiler_options=options, quiet=True
    )
    best = min(results, key=lambda result: result["time"])
    seconds = [sum(result[key] for result in results) / 1e3 for key in ("compile_time", "benchmark_time")]
    print(json.dumps([{name: best[name] for name in space}, *seconds]))


def peer(folder):
    start = time.perf_counter()
    found = json.loads(subprocess.check_output([sys.executable, __file__, "--peer"], cwd=folder))
    return [*found, time.perf_counter() - start]


def sweep(folder, spec, **inventory):
    spec = spec | {key: str(CONFIGS / "cpu" / spec[key]) for key in ("source", "oracle")}
    Path(folder, "spec.json").write_text(json.dumps([spec]))
    Path(folder, "m.json").write_text(
        json.dumps({"model": "m", "specs": ["spec.json"], "params": {"n": N}} | inventory)
    )
    seconds = timed([BIN / "ksweep", "run", "m.json", "--state", "state", "--out", "report"], cwd=folder)
    return json.loads(Path(folder, "report/report.json").read_text()), seconds


def ours(folder, **tune):
    report, seconds = sweep(folder, SPEC | {"tune": SPEC["tune"] | tune})
    return [report["tuning"][0]["best"], report["work"]["compile_seconds"], report["work"]["heat_seconds"], seconds]


def name_of(pick):
    return " ".join(map(str, pick.values()))


def replay(picks):
    """Each pick's time over the best's, from 1,000 rounds of them all."""
    spec = {key: value for key, value in SPEC.items() if key != "tune"}
    spec["variants"] = {name_of(pick): {"params": pick} for pick in picks}
    with tempfile.TemporaryDirectory() as folder:
        report, _ = sweep(folder, spec, timing={"rounds": 1000})
    ratios = {name_of(picks[0]): 1} | {c["candidate"]: c["median"] for c in report["comparisons"]}
    return {name: ratio / min(ratios.values()) for name, ratio in ratios.items()}


def main(repeats=10):
    tools = {
        "ksweep, all points": ours,
        f"ksweep, `budget: {BUDGET}`": partial(ours, budget=BUDGET),
        "Kernel Tuner": peer,
    }
    runs = {name: [] for name in tools}
    for _ in range(int(repeats)):
        for found, tool in zip(runs.values(), tools.values(), strict=True):
            with tempfile.TemporaryDirectory() as folder:
                found.append(tool(folder))
            print(*found[-1], file=sys.stderr)
    losses = replay([run[0] for found in runs.values() for run in found])
    rows = []
    for name, found in runs.items():
        picks, compiling, measuring, wall = zip(*found, strict=True)
        lost = [losses[name_of(pick)] - 1 for pick in picks]
        seconds = [f"{statistics.median(values):.1f}" for values in (wall, compiling, measuring)]
        ratio = statistics.median(run[-1] for run in runs["Kernel Tuner"]) / statistics.median(wall)
        within = f"{sum(loss <= 0.02 for loss in lost)} of {len(lost)}"
        rows.append([name, *seconds, f"{ratio:.2f}", within, f"{statistics.median(lost):.1%}", f"{max(lost):.1%}"])
    print_table(
        ["", "Wall, s", "Compiling, s", "Measuring, s", "Times as fast", "Picks within 2%", "Median loss", "Worst"],
        rows,
    )


if __name__ == "__main__":
    tune_with_peer() if "--peer" in sys.argv else main(*sys.argv[1:])
