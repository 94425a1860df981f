"""What the benchmarks share."""

import json
import subprocess
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
BIN = HERE.parents[1] / "build/bin"
# One element at a time, so that the time is in proportion to the count; and each function where the source has it.
FLAGS = ["-fno-tree-vectorize", "-fno-toplevel-reorder"]


def timed(command, statuses=(0,), **options):
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    assert done.returncode in statuses, command
    return time.perf_counter() - start


def sweep(folder, scenarios, variants, entry="work", access="out", **inventory):
    """Sweeps kernels.cpp. Returns the report and the seconds that `ksweep run` took."""
    tensor = {"dtype": "fp32", "shape": ["elements"]}
    args = [
        {"name": "x", **tensor},
        {"name": "y", **tensor, "access": access},
        *({"name": name, "dtype": "i32"} for name in ("elements", "extra", "trial")),
        {"name": "PADDING", "kind": "constexpr"},
    ]
    kernel = {"kernel": entry, "source": str(HERE / "kernels.cpp"), "flags": FLAGS, "launch": {"args": args}}
    (folder / "spec.json").write_text(json.dumps([kernel | {"variants": variants}]))
    params = {"extra": 0, "trial": 0, "PADDING": 0}
    inventory |= {"model": "bench", "specs": ["spec.json"], "params": params, "scenarios": scenarios}
    (folder / "bench.json").write_text(json.dumps(inventory))
    seconds = timed([BIN / "ksweep", "run", "bench.json", "--state", "state", "--out", "report"], cwd=folder)
    return json.loads((folder / "report/report.json").read_text()), seconds


def object_of(folder, report, result):
    return folder / "report" / report["code_objects"][result["code_object_sha256"]]["path"]


def peer(elements, variants, *flags):
    """Google Benchmark's nanoseconds in each of 10 repetitions, for each (object, symbol, extra)."""
    command = [BIN / "bench-peer", "--benchmark_format=json", "--benchmark_repetitions=10", *flags, elements]
    command += [word for variant in variants for word in variant]
    runs = json.loads(subprocess.run(list(map(str, command)), check=True, capture_output=True).stdout)["benchmarks"]
    return [[run["real_time"] for run in runs if run["name"] == str(i)] for i in range(len(variants))]


def print_table(heading, rows):
    for row in [heading, ["---"] * len(heading), *rows]:
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
