"""The gate on 20 kernels in 10 scenarios: its false alarms, what it finds and what it costs."""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import BIN, print_table

KERNELS = 20
COLS = 256
SCENARIOS = {f"{rows}x{COLS}": {"rows": rows} for rows in (10, 20, 30, 40, 60, 80, 120, 160, 240, 320)}
# An RMS norm. `padding` moves it within its object; with `slowed` rows, a tenth of them is done twice.
SOURCE = """#include <cmath>
static volatile int slowed = {slowed};
asm(".text; .skip {padding}");
extern "C" void norm(const {real}* x, {real}* y, int rows, int cols) {{
  const int turns = rows + (rows == slowed ? rows / 10 : 0);
  for (int turn = 0; turn < turns; ++turn) {{
    const int start = turn % rows * cols;
    {real} squares = {number};
    for (int i = 0; i < cols; ++i) squares += x[start + i] * x[start + i];
    const {real} scale = 1 / std::sqrt(squares / cols);
    for (int i = 0; i < cols; ++i) y[start + i] = x[start + i] * scale;
  }}
}}
"""


def write_kernel(path, number, padding=0, slowed=0, real="float"):
    path.write_text(SOURCE.format(number=number, padding=64 * (1 + padding), slowed=slowed, real=real))


class Bench:
    def __init__(self, folder):
        self.folder = Path(folder)
        tensor = {"dtype": "fp32", "shape": ["rows", "cols"]}
        args = [{"name": "x", **tensor}, {"name": "y", **tensor, "access": "out"}]
        args += [{"name": name, "dtype": "i32"} for name in ("rows", "cols")]
        spec = [
            {"kernel": f"norm@{i}", "source": f"{i}.cpp", "oracle": f"oracle{i}.cpp", "launch": {"args": args}}
            for i in range(KERNELS)
        ]
        inventory = {"model": "gate", "specs": ["spec.json"], "params": {"cols": COLS}, "scenarios": SCENARIOS}
        (self.folder / "spec.json").write_text(json.dumps(spec))
        (self.folder / "gate.json").write_text(json.dumps(inventory))
        for i in range(KERNELS):
            write_kernel(self.folder / f"oracle{i}.cpp", i, real="double")

    def run(self, edits, *options, out="new"):
        """Returns the seconds, and the cases that it calls regressions."""
        for i in range(KERNELS):
            write_kernel(self.folder / f"{i}.cpp", i, **edits.get(i, {}))
        start = time.perf_counter()
        command = [BIN / "ksweep", "run", "gate.json", "--state", "state", "--out", out, *options]
        status = subprocess.run(command, cwd=self.folder, capture_output=True).returncode
        seconds = time.perf_counter() - start
        report = json.loads((self.folder / out / "report.json").read_text())
        named = [(c["kernel"], c["scenario"]) for c in report["comparisons"] if c["verdict"] == "slower"]
        assert (report["counts"]["failed"], status) == (0, bool(named))
        return seconds, named

    def gate(self, edits):
        return self.run(edits, "--against", "old")


def main(runs=20):
    runs = int(runs)
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(folder)
        seconds = {"A full sweep, cold": [], "A full sweep, one kernel edited": [], "The gate, one kernel edited": []}
        cold, full, edited = seconds.values()
        for run in range(3):
            shutil.rmtree(bench.folder / "state", ignore_errors=True)
            cold.append(bench.run({}, out="old")[0])
            full.append(bench.run({run: {"padding": 100}})[0])
            edited.append(bench.gate({run: {"padding": 101}})[0])
        found = alarms = 0
        for run in range(runs):
            kernel, (scenario, size) = run % KERNELS, list(SCENARIOS.items())[run % len(SCENARIOS)]
            found += (f"norm@{kernel}", scenario) in bench.gate({kernel: {"slowed": size["rows"]}})[1]
        for run in range(runs):
            taken, named = bench.gate({i: {"padding": 1 + (run + i) % 63} for i in range(KERNELS)})
            seconds.setdefault("The gate, all kernels edited", []).append(taken)
            alarms += bool(named)
            print(f"{taken:.1f} s", named, file=sys.stderr)
    print_table(
        [f"Of {runs} runs", ""],
        [["All objects moved: the gate failed", alarms], ["One case 10% slower: it was named", found]],
    )
    rows = []
    for name, values in seconds.items():
        median = statistics.median(values)
        rows.append([name, f"{median:.2f}", *(f"{median / statistics.median(other):.0%}" for other in (cold, full))])
    print_table(["", "Seconds", "Of the cold sweep", "Of the edited sweep"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
