"""What tracing costs: for each case by the tensors' size, and beside the same launches written in YAML."""

import json
import statistics
import sys
import tempfile
from pathlib import Path

from bench import BIN, print_table, timed

CASES, TURNS = 100, 3
SOURCE = """
import torch, triton
import triton.language as tl

@triton.jit
def rms_norm(x, w, y, cols, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * cols + tl.arange(0, BLOCK)
    mask = tl.arange(0, BLOCK) < cols
    row = tl.load(x + at, mask=mask, other=0.0).to(tl.float32)
    weights = tl.load(w + tl.arange(0, BLOCK), mask=mask)
    tl.store(y + at, row * tl.rsqrt(tl.sum(row * row) / cols + 1e-6) * weights, mask=mask)

def wrapper(x, w):
    y = torch.empty_like(x)
    rms_norm[(len(x),)](x, w, y, x.shape[1], BLOCK=triton.next_power_of_2(x.shape[1]))
    return y
"""
TENSORS = [
    {"name": "x", "dtype": "dtype", "shape": ["rows", "cols"]},
    {"name": "w", "dtype": "dtype", "shape": ["cols"]},
    {"name": "y", "dtype": "dtype", "shape": ["rows", "cols"], "access": "out"},
]
TRACED = {"language": "python", "entry": "wrapper", "launch": {"args": TENSORS}}
SCALARS = [{"name": "cols"}, {"name": "BLOCK", "kind": "constexpr", "expr": "next_pow2(cols)"}]
STATED = {"launch": {"grid": ["rows"], "args": TENSORS + SCALARS}}


def sweep(kernel, scenarios, *options):
    """The seconds of a cold run, and the objects."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "k.py").write_text(SOURCE)
        inventory = {
            "model": "m",
            "scenarios": dict(enumerate(scenarios)),
            "kernels": [{"kernel": "rms_norm", "source": "k.py"} | kernel],
        }
        Path(folder, "m.json").write_text(json.dumps(inventory))
        seconds = timed(
            [BIN / "ksweep", "run", "m.json", "--target=sm_90", "--until=compile", "--state=s", "--out=o", *options],
            cwd=folder,
        )
        return seconds, set(json.loads(Path(folder, "o/report.json").read_text())["code_objects"])


def cost_of_a_case(rows):
    """All cases have one object, so what further cases add is their tracing and resolving."""
    scenarios = [{"rows": rows + i, "cols": 4096, "dtype": "bf16"} for i in range(4 * CASES + 1)]
    pairs = [(sweep(TRACED, scenarios, "-j1")[0], sweep(TRACED, scenarios[:1], "-j1")[0]) for _ in range(TURNS)]
    return 1e3 * statistics.median(many - one for many, one in pairs) / (4 * CASES)


def main():
    print_table(
        ["Bytes of x", "ms for a case"], [[f"{rows * 8192:,}", f"{cost_of_a_case(rows):.1f}"] for rows in (1, 1 << 24)]
    )
    dtypes = ("fp16", "bf16", "fp32", "fp64")
    scenarios = [
        {"rows": 4096, "cols": 40 * (i // 4 + 1) ** 2 + i // 4 % 3, "dtype": dtypes[i % 4]} for i in range(CASES)
    ]
    turns = []
    for _ in range(TURNS):
        (stated, objects), (traced, same) = sweep(STATED, scenarios), sweep(TRACED, scenarios)
        assert objects == same
        turns.append((stated, traced, timed([sys.executable, "-c", "import torch, os; os._exit(0)"])))
    stated, traced, importing = map(statistics.median, zip(*turns, strict=True))
    row = [len(objects), *(f"{value:.2f}" for value in (stated, traced, importing, (traced - importing) / stated))]
    print_table(["Objects", "YAML, s", "Traced, s", "Importing torch, s", "Ratio after the import"], [row])


if __name__ == "__main__":
    main()
