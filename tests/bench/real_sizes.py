"""Sweeps with tensors of real size, for two_commits.py."""

import json
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

WEIGHTS = 1 << 27  # 512 MiB, of which a call reads 4,096 values
ELEMENTS = 62_500_000  # 500 MB in the input and the output together
FILES = {
    "k.cpp": """
extern "C" void pick(const float* x, float* y, int n) { for (long i = 0; i < 4096; ++i) y[i] = 2 * x[i * (n / 4096)]; }
extern "C" void back(const float* x, float* y, int n) { for (long i = 4096; i--;) y[i] = 2 * x[i * (n / 4096)]; }
extern "C" void twice(const float* x, float* y, int n) { for (long i = 0; i < n; ++i) y[i] = 2 * x[i]; }
""",
    "k.cl": """
#define AT get_global_id(0)
kernel void pick(global const float* x, global float* y, int n) { y[AT] = x[AT * (n / 4096)] * 2; }
kernel void back(global const float* x, global float* y, int n) { float v = x[AT * (n / 4096)]; y[AT] = v + v; }
""",
    "oracle.cpp": """
extern "C" void twice(const double* x, double* y, int n) { for (long i = 0; i < n; ++i) y[i] = 2 * x[i]; }
""",
    "oracle.py": """
def pick(x, y, n):
    y[...] = 2 * x[:: n // 4096]

def twice(x, y):
    y[...] = 2 * x
""",
}


def used_mib():
    """The host's private and shared memory. MemAvailable would miss what comes from each core's own free pages."""
    text = Path("/proc/meminfo").read_text()
    return sum(int(text.split(f"\n{kind}:")[1].split()[0]) for kind in ("AnonPages", "Shmem")) / 1024


def sweep(programs, kernel, outputs, **inventory):
    """Returns the seconds, the most MiB that the host used beyond those at the start, and the report."""
    args = [{"name": "x", "dtype": "fp32", "shape": ["n"]}, {"name": "y", "dtype": "fp32", "shape": [outputs]}]
    args = [args[0], args[1] | {"access": "out"}, {"name": "n", "dtype": "i32"}]
    kernel |= {"launch": {"grid": [64], "block": [64], "args": args}}
    files = FILES | {"spec.json": json.dumps([kernel])}
    files["m.json"] = json.dumps({"model": "m", "specs": ["spec.json"]} | inventory)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        before = most = used_mib()
        start = time.perf_counter()
        command = [programs / "ksweep", "run", "m.json", "--state=state", "--out=report"]
        process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            most = max(most, used_mib())
            time.sleep(0.02)
        assert process.returncode == 0
        return time.perf_counter() - start, most - before, json.loads(Path(folder, "report/report.json").read_text())


def large_weights(programs, target):
    source = "k.cpp" if target == "cpu" else "k.cl"
    kernel = {"kernel": "pick", "source": source, "variants": {"one": {}, "other": {"entry": "back"}}}
    return sweep(programs, kernel | {"oracle": "oracle.py"}, 4096, targets=[target], params={"n": WEIGHTS})


def elementwise(programs, oracle):
    kernel = {"kernel": "twice", "source": "k.cpp"} | ({"oracle": oracle} if oracle else {})
    return sweep(programs, kernel, "n", until="validate", params={"n": ELEMENTS})


def seconds_to_copy(size):
    source, destination = np.ones(size, np.uint8), np.ones(size, np.uint8)
    start = time.perf_counter()
    np.copyto(destination, source)
    return time.perf_counter() - start
