"""What a small candidate costs with torch warm, and what the sandbox adds to a job. The runs go by turns."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from bench import BIN, HERE, print_table, timed

REPEATS = 3
SANDBOX_REPEATS = 9  # its cost is small beside the noise
FEW, MANY = 2, 22
JOBS = 100
PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.randn(256))

    def forward(self, x):
        return x * self.gain

batch_size = 16

def get_inputs():
    return [torch.rand(batch_size, 256)]

def get_init_inputs():
    return []
"""
OWN = "y = torch.empty_like(x); numpy.multiply(x.numpy(), self.gain.numpy(), out=y.numpy()); return y"
TRITON = """
import triton
import triton.language as tl

@triton.jit
def k(x, y, N: tl.constexpr):
    tl.store(y, tl.load(x) + N)
"""
# What a harness with a process for each candidate does at the least.
ONE_PROCESS = "import problem, c0; x = problem.get_inputs(); c0.ModelNew().requires_grad_(False)(*x)"


def run(folder, inventory, *options):
    with tempfile.TemporaryDirectory() as state:
        seconds = timed([BIN / "ksweep", "run", inventory, "--state", state, "--out=out", "-j1", *options], cwd=folder)
    return seconds, json.loads((folder / "out/report.json").read_text())


def row(name, values, digits):
    return [name, f"{statistics.median(values):.{digits}f}", f"{min(values):.{digits}f} to {max(values):.{digits}f}"]


def candidates(folder):
    (folder / "problem.py").write_text(PROBLEM)
    for number in range(MANY):
        source = f"import numpy  # {number}\n{PROBLEM}".replace("Model(", "ModelNew(")
        (folder / f"c{number}.py").write_text(source.replace("return x * self.gain", OWN))
    for count in (FEW, MANY):
        files = [f"c{number}.py" for number in range(count)]
        timed(
            [BIN / "ksweep", "import", "kernelbench", "problem.py", *files, f"--out={count}", "--target=cpu"],
            cwd=folder,
        )
    found = {"validated": [], "validated and timed": [], "a new process that only calls it": []}
    for _ in range(REPEATS):
        for until, costs in zip(("validate", "time"), found.values(), strict=False):
            few, many = (run(folder, f"{count}/inventory.yaml", f"--until={until}")[0] for count in (FEW, MANY))
            costs.append((many - few) / (MANY - FEW))
        found["a new process that only calls it"].append(timed([sys.executable, "-c", ONE_PROCESS], cwd=folder))
    print_table(["One more candidate", "Seconds", "Range"], [row(name, costs, 2) for name, costs in found.items()])


def sandbox(folder):
    (folder / "k.c").write_text("void k(const float* x, float* y) { y[0] = x[0] + N; }")
    args = [{"name": "x", "dtype": "fp32", "shape": [1]}, {"name": "y", "dtype": "fp32", "shape": [1], "access": "out"}]
    kernel = {"kernel": "k", "source": "k.c", "launch": {"args": [*args, {"name": "N", "kind": "constexpr"}]}}
    scenarios = {f"n{number}": {"N": number} for number in range(JOBS // 2)}
    inventory = {"model": "m", "scenarios": scenarios, "kernels": [kernel], "until": "validate"}
    (folder / "c.json").write_text(json.dumps(inventory))
    (folder / "k.py").write_text(TRITON)
    kernel |= {"source": "k.py", "launch": kernel["launch"] | {"grid": [1]}}
    inventory |= {"scenarios": {f"n{number}": {"N": number} for number in range(JOBS)}, "until": "compile"}
    (folder / "triton.json").write_text(json.dumps(inventory | {"targets": ["sm_90"]}))
    rows = []
    for name, path in (
        ("C, compiled and validated", "c.json"),
        ("Triton, one kernel compiled", "triton.json"),
        ("Triton, several kernels compiled", HERE.parents[1] / "configs/demo-triton.yaml"),
    ):
        added, ratios = [], []
        for _ in range(SANDBOX_REPEATS):
            (free, before), (confined, after) = (run(folder, path, *options) for options in ([], ["--sandbox"]))
            assert [(r["status"], r["code_object_sha256"]) for r in before["results"]] == [
                (r["status"], r["code_object_sha256"]) for r in after["results"]
            ]
            jobs = after["counts"]["compiles"] + after["work"]["heats"]
            added.append(1e3 * (confined - free) / jobs)
            ratios.append(confined / free)
        rows.append([*row(name, added, 1), jobs, f"{statistics.median(ratios):.2f}"])
    print_table(["Jobs", "ms that the sandbox adds to each", "Range", "Jobs", "Confined / unconfined"], rows)


def main():
    for part in sys.argv[1:] or ["candidates", "sandbox"]:
        with tempfile.TemporaryDirectory() as folder:
            {"candidates": candidates, "sandbox": sandbox}[part](Path(folder))


if __name__ == "__main__":
    main()
