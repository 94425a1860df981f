"""configs/gpt-oss.yaml, beside the compiles alone and a process for each pair. Needs `ops/setup --tests --full`."""

import multiprocessing
import os
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from bench import BIN, HERE, print_table, timed

sys.path.append(str(HERE.parent / "e2e"))
import plain_triton

CONFIGS = HERE.parents[1] / "configs"
CORES = len(os.sched_getaffinity(0))
REPEATS = 3


def ksweep(folder):
    return timed([BIN / "ksweep", "run", CONFIGS / "gpt-oss.yaml", "--state", "state", "--out", "report"], cwd=folder)


def warm_up(jobs, folder, ready):
    """Imports every kernel, and compiles a light one for each target into another cache."""
    os.environ.update(TRITON_CACHE_DIR=tempfile.mkdtemp(dir=folder), TRITON_DISABLE_LINE_INFO="1")
    plain_triton.prepare(jobs)
    for job in jobs:
        plain_triton.load(job["module"], job["entry"])
    for job in {job["target"]: job for job in jobs if job["kernel"] == "_masked_compaction"}.values():
        plain_triton.hash_of(job | {"flags": ["enable_fp_fusion=0"]})
    ready.wait()


def floor(jobs, folder):
    distinct = list({job["key"]: job for job in jobs}.values())
    with ProcessPoolExecutor(CORES, None, warm_up, (distinct, folder, multiprocessing.Barrier(CORES))) as pool:
        pool.submit(int).result()
        start = time.perf_counter()
        assert list(pool.map(plain_triton.hash_of, distinct)) == [job["object"] for job in distinct]
        return time.perf_counter() - start


def process_each(jobs, *options):
    def compile_one(job):
        with tempfile.TemporaryDirectory() as cache:
            assert plain_triton.compile_in_a_new_process([job], cache, *options) == [job["object"]]

    start = time.perf_counter()
    with ThreadPoolExecutor(CORES) as pool:
        list(pool.map(compile_one, jobs))
    return time.perf_counter() - start


def main():
    cold, floors, reruns = [], [], []
    for _ in range(REPEATS):
        with tempfile.TemporaryDirectory() as folder:
            cold.append(ksweep(folder))
            reruns += [ksweep(folder) for _ in range(3)]
            jobs = plain_triton.jobs_of(Path(folder, "report"), CONFIGS)
            floors.append(floor(jobs, folder))
        print(f"cold {cold[-1]:.1f} s, again {reruns[-1]:.2f} s, floor {floors[-1]:.1f} s", file=sys.stderr)
    print(len(jobs), "results,", *(f"{len({job[key] for job in jobs})} {key}s" for key in ("key", "object")))
    found = {"ksweep, cold": cold, "ksweep, unchanged": reruns, "The floor": floors}
    if "--quick" not in sys.argv:
        found["A process a pair"] = [process_each(jobs)]
        found["The same, importing torch"] = [process_each(jobs, "--torch")]
    rows = []
    for name, seconds in found.items():
        median = statistics.median(seconds)
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}" if len(seconds) > 1 else ""
        rows.append([name, f"{median:.2f}", spread, f"{median / statistics.median(cold):.3g}"])
    print_table(["", "Seconds", "Range", "/ ksweep, cold"], rows)


if __name__ == "__main__":
    main()
