"""`git bisect run` over 64 commits with one 5% slowdown, with one core loaded: ksweep, and Google Benchmark scripts."""

import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from bench import BIN, FLAGS, peer, print_table

COMMITS, ELEMENTS, THRESHOLD = 64, 20_000, 1.025
# `padding` moves the function within its object. The slowdown does a twentieth of the elements twice.
SOURCE = """// remark {remark}
asm(".text; .skip {padding}");
extern "C" void work(const float* x, float* y, int elements, int, int) {{
  for (int start = 0; start < elements + elements / 20 * {slowed}; start += 100) {{
    const int first = start % elements;
    for (int i = first; i < first + 100; ++i) y[i] = x[i] * x[i] / (1 + x[i] * x[i]);
  }}
}}
"""


def git(folder, *words):
    command = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid", *map(str, words)]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def make_history(folder, seed):
    """Returns the number of the slow commit. Half of the others change the object, and half only a remark."""
    draw = random.Random(seed)
    culprit, padding = draw.randrange(1, COMMITS), 64
    git(folder, "init", "-q")
    for number in range(COMMITS):
        padding = draw.choice([padding, 64 * draw.randrange(1, 64)])
        (folder / "work.cpp").write_text(SOURCE.format(remark=number, padding=padding, slowed=int(number >= culprit)))
        git(folder, "add", "work.cpp")
        git(folder, "commit", "-qm", number)
    tensor = {"dtype": "fp32", "shape": ["elements"]}
    args = [{"name": "x", **tensor}, {"name": "y", **tensor, "access": "out"}]
    args += [{"name": name, "dtype": "i32"} for name in ("elements", "extra", "trial")]
    kernel = {"kernel": "work", "source": "work.cpp", "flags": FLAGS, "launch": {"args": args}}
    params = {"elements": ELEMENTS, "extra": 0, "trial": 0}
    (folder / "bench.json").write_text(json.dumps({"model": "bench", "params": params, "kernels": [kernel]}))
    return culprit


def peer_time():
    """Of the commit that is checked out, built as ksweep builds it."""
    flags = ["-O3", "-march=native", "-falign-functions=64", "-fPIC", "-shared", *FLAGS]
    subprocess.run(["c++", *flags, "work.cpp", "-o", "work.so"], check=True)
    return peer(ELEMENTS, [("./work.so", "work", 0)], "--benchmark_min_time=0.02")[0]


def peer_script(figure):
    """Its first run stores a time, and each later one exits with 1 if it is beyond half the slowdown."""
    stored, now = Path(f"{figure}.txt"), {"median": statistics.median, "least": min}[figure](peer_time())
    if not stored.exists():
        stored.write_text(str(now))
    sys.exit(now > THRESHOLD * float(stored.read_text()))


def bisect(folder, first, each):
    """The commit that it names, or None; and its seconds."""
    git(folder, "checkout", "-q", f"master~{COMMITS - 1}")
    start = time.perf_counter()
    subprocess.run(first, cwd=folder, capture_output=True, check=True)
    git(folder, "bisect", "start", "master", "HEAD")
    is_named = "is the first bad commit" in git(folder, "bisect", "run", *each)
    found = int(git(folder, "log", "-1", "--format=%s", "refs/bisect/bad")) if is_named else None
    git(folder, "bisect", "reset", "master")
    return found, time.perf_counter() - start


def main(tries=20):
    ksweep = [BIN / "ksweep", "run", "bench.json", "--state=state"]
    tools = {"ksweep": ([*ksweep, "--out=good"], [*ksweep, "--against=good", "--bisect"])}
    for figure in ("median", "least"):
        tools[f"Google Benchmark, the {figure} of 10 repetitions"] = 2 * ([sys.executable, __file__, "peer", figure],)
    outcomes = {name: [] for name in tools}
    load = subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        for seed in range(int(tries)):
            with tempfile.TemporaryDirectory() as name:
                folder = Path(name)
                culprit = make_history(folder, seed)
                git(folder, "branch", "-M", "master")
                for tool, commands in tools.items():
                    found, seconds = bisect(folder, *commands)
                    outcomes[tool].append(
                        ("right" if found == culprit else "none" if found is None else "wrong", seconds)
                    )
                print(seed, culprit, [each[-1][0] for each in outcomes.values()], file=sys.stderr)
    finally:
        load.kill()
    rows = [
        [
            tool,
            *([kind for kind, _ in each].count(kind) for kind in ("right", "wrong", "none")),
            f"{statistics.median(s for _, s in each):.1f}",
        ]
        for tool, each in outcomes.items()
    ]
    print_table([f"Of {tries} tries", "The right commit", "A wrong commit", "No commit", "Seconds"], rows)


if __name__ == "__main__":
    peer_script(sys.argv[2]) if sys.argv[1:2] == ["peer"] else main(*sys.argv[1:])
